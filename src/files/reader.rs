//! Input from a file, a program or standard input, which a cancel can stop while it waits.

use std::io::{self, Read};
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::time::Duration;

use super::{File, check_exit, open, shell_command};
use crate::error::Failed;
use crate::guard::Guard;
use crate::os::files::duplicate;
use crate::os::{CAN_WAIT, Readiness, os_text, path_of, wait_readable};

/// Unbuffered. Its errors carry a `Failed`, which `Failed::from` takes out again.
pub(crate) struct Reader {
    guard: Arc<Guard>,
    file: File,
    name: String,
    /// The length of a regular file, which never makes a read wait.
    size: Option<u64>,
    program: Option<Child>,
}

impl Reader {
    /// Opens a file, or runs a program when `name` starts with `|`.
    pub fn open(guard: &Arc<Guard>, name: &[u8]) -> Result<Self, Failed> {
        let Some(line) = name.strip_prefix(b"|") else {
            let file = open(guard, &path_of(name))?;
            return Ok(Self::new(guard, file, String::from_utf8_lossy(name)));
        };
        let shown = String::from_utf8_lossy(line);
        let mut command = shell_command(guard, os_text(line))?;
        let start = |command: &mut std::process::Command| {
            let mut program = command.stdout(Stdio::piped()).spawn()?;
            let pipe = program.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
            Ok((duplicate(pipe)?.into(), program))
        };
        let (file, program) = start(&mut command)
            .map_err(|error| Failed::io(format!("cannot run \"{shown}\""), error))?;
        let mut reader = Self::new(guard, file, shown);
        reader.program = Some(program);
        Ok(reader)
    }

    pub fn standard_input(guard: &Arc<Guard>) -> Result<Self, Failed> {
        let file = duplicate(io::stdin())?.into();
        Ok(Self::new(guard, file, "standard input"))
    }

    pub fn new(guard: &Arc<Guard>, file: File, name: impl Into<String>) -> Self {
        let regular = file.metadata().ok().filter(|file| file.is_file());
        Self {
            guard: Arc::clone(guard),
            file,
            name: name.into(),
            size: regular.map(|file| file.len()),
            program: None,
        }
    }

    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// Whether a read may have to wait for another program, in a way that `is_ready` can tell.
    pub fn may_pause(&self) -> bool {
        CAN_WAIT && self.size.is_none()
    }

    /// Whether a read would return at once, after waiting up to `timeout` for that.
    pub fn is_ready(&self, timeout: Duration) -> bool {
        self.size.is_some()
            || CAN_WAIT && matches!(wait_readable(self.file.raw(), timeout), Readiness::Ready)
    }

    fn wait(&self) -> Result<(), Failed> {
        // Between commands only a signal can cancel, so an idle shell can wake less often.
        let longest = Duration::from_millis(if self.guard.is_in_command() { 15 } else { 500 });
        // A signal wakes us a moment before its handler's thread sets the flag.
        const SHORTEST_WAIT: Duration = Duration::from_millis(1);
        let mut timeout = SHORTEST_WAIT;
        loop {
            self.guard.check()?;
            timeout = match wait_readable(self.file.raw(), timeout) {
                Readiness::Ready => return Ok(()),
                Readiness::Signalled => SHORTEST_WAIT,
                Readiness::TimedOut => (timeout * 2).min(longest),
            };
        }
    }
}

impl Read for Reader {
    /// At the end of a program's output, fails if the program did.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = loop {
            match self.size {
                Some(_) => self.guard.check()?,
                None => self.wait()?,
            }
            match self.file.read(buffer) {
                Ok(count) => break count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => Err(Failed::io(format!("cannot read \"{}\"", self.name), error))?,
            }
        };
        if count == 0
            && !buffer.is_empty()
            && let Some(mut program) = self.program.take()
        {
            let status = program.wait();
            self.guard.check()?;
            check_exit(&self.name, status)?;
        }
        Ok(count)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // The reader stopped early, so the program's status no longer matters.
        if let Some(program) = &mut self.program {
            let _ = program.kill();
            let _ = program.wait();
        }
    }
}
