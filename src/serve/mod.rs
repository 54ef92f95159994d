//! The servers.

/// Runs `litesh-serve`.
pub fn main(_arguments: Vec<std::ffi::OsString>) -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("no server is built")
}
