//! The shell.

fn main() -> anyhow::Result<std::process::ExitCode> {
    litesh::programs::shell(std::env::args_os().collect())
}
