//! Running a command line in the system's shell.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, ExitStatus};

pub(crate) use system::*;

#[cfg(unix)]
mod system {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    use super::*;

    /// Opens a file in the program that the desktop has for it.
    pub(crate) const OPENER: &str = match cfg!(target_os = "macos") {
        true => "open",
        false => "xdg-open",
    };

    /// Put before a line, makes the shell leave Ctrl-C to the program that it starts.
    pub(crate) const OUTLIVE_CTRL_C: &str = "trap : INT; ";

    /// `file` becomes the line's last word, whatever characters its name holds.
    pub(crate) fn command(line: &OsStr, file: Option<&Path>) -> Command {
        let mut line = line.to_owned();
        line.extend(file.map(|_| OsStr::new(" \"$@\"")));
        let mut command = Command::new("/bin/sh");
        command.arg0("sh").arg("-c").arg(line).arg("sh").args(file);
        crate::os::stack::keep_usual_stack(&mut command);
        command
    }

    /// What C's `system` would have returned.
    pub(crate) fn raw_status(status: ExitStatus) -> i32 {
        status.into_raw()
    }
}

#[cfg(windows)]
mod system {
    use std::os::windows::process::CommandExt;

    use super::*;

    /// `start` takes its first quoted word for a window's title.
    pub(crate) const OPENER: &str = "start \"\"";
    pub(crate) const OUTLIVE_CTRL_C: &str = "";

    pub(crate) fn command(line: &OsStr, file: Option<&Path>) -> Command {
        // With `/S`, cmd removes the outer quotes and leaves the rest as it is.
        let mut quoted = std::ffi::OsString::from("\"");
        quoted.push(line);
        quoted.extend(file.map(|_| OsStr::new(" \"%LITESH_FILE%\"")));
        quoted.push("\"");
        let mut command = Command::new("cmd");
        command.args(["/S", "/C"]).raw_arg(quoted);
        command.envs(file.map(|file| ("LITESH_FILE", file)));
        command
    }

    pub(crate) fn raw_status(status: ExitStatus) -> i32 {
        status.code().unwrap_or(1)
    }
}
