//! The MCP and A2A server.

use std::process::ExitCode;

fn main() -> ExitCode {
    litesh::programs::serve(std::env::args_os().collect()).unwrap_or_else(|error| {
        eprintln!("litesh-serve: {error:#}");
        ExitCode::FAILURE
    })
}
