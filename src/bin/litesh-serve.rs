//! The MCP and A2A server.

fn main() -> anyhow::Result<std::process::ExitCode> {
    litesh::programs::serve(std::env::args_os().collect())
}
