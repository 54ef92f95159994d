//! Where printed text goes. Every write, flush and close is checked.

use std::io::{self, Write};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::error::{Failed, FailureKind};
use crate::files::{self, File};
use crate::guard::{Guard, Reservation};
use crate::os::files::duplicate;
use crate::os::{lock, os_text, terminal};

const BUFFER_BYTES: usize = 32 << 10;

/// One destination.
pub(crate) struct Sink {
    name: String,
    target: Target,
    buffer: Vec<u8>,
}

enum Target {
    Nowhere,
    /// The buffer is never emptied.
    Memory(Reservation),
    Console {
        file: File,
        is_screen: bool,
    },
    File(File),
    Program(Child),
}

impl Sink {
    fn new(name: impl Into<String>, target: Target) -> Self {
        Self {
            name: name.into(),
            target,
            buffer: Vec::new(),
        }
    }

    pub fn nowhere() -> Self {
        Self::new("off", Target::Nowhere)
    }

    /// Keeps errors as well as output.
    pub fn memory(guard: &Arc<Guard>) -> Self {
        Self::new("memory", Target::Memory(guard.empty_reservation()))
    }

    pub fn file(name: impl Into<String>, file: File) -> Self {
        Self::new(name, Target::File(file))
    }

    /// Starts `line` in the system's shell, and feeds its standard input.
    pub fn program(guard: &Guard, line: &[u8]) -> Result<Self, Failed> {
        let name = format!("|{}", String::from_utf8_lossy(line));
        let mut command = files::shell_command(guard, os_text(line))?;
        match command.stdin(Stdio::piped()).spawn() {
            Ok(child) => Ok(Self::new(name, Target::Program(child))),
            Err(error) => Err(Failed::io(
                format!("cannot open pipe \"{}\"", &name[1..]),
                error,
            )),
        }
    }

    fn console(name: &str, file: io::Result<std::fs::File>) -> Self {
        let target = file
            .map(File::from)
            .map_or(Target::Nowhere, |file| Target::Console {
                is_screen: file.is_terminal(),
                file,
            });
        Self::new(name, target)
    }

    pub fn standard_error() -> Self {
        Self::console("stderr", duplicate(io::stderr()))
    }

    fn is_screen(&self) -> bool {
        matches!(
            self.target,
            Target::Console {
                is_screen: true,
                ..
            }
        )
    }

    fn is_memory(&self) -> bool {
        matches!(self.target, Target::Memory(_))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Failed> {
        if let Target::Memory(room) = &mut self.target {
            room.make_room(&mut self.buffer, bytes.len())?;
        } else if self.buffer.len() + bytes.len() > BUFFER_BYTES {
            self.flush()?;
            if bytes.len() > BUFFER_BYTES / 2 {
                return self.send(bytes);
            }
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Failed> {
        if self.buffer.is_empty() || self.is_memory() {
            return Ok(());
        }
        let mut buffer = std::mem::take(&mut self.buffer);
        let sent = self.send(&buffer);
        buffer.clear();
        self.buffer = buffer;
        sent
    }

    fn send(&mut self, bytes: &[u8]) -> Result<(), Failed> {
        let sent = match &mut self.target {
            Target::Nowhere | Target::Memory(_) => Ok(()),
            Target::Console {
                file,
                is_screen: true,
            } => terminal::beside_status(bytes, || file.write_all(bytes)),
            Target::Console { file, .. } | Target::File(file) => write_waiting(file, bytes),
            Target::Program(child) => child
                .stdin
                .as_mut()
                .map_or(Ok(()), |pipe| pipe.write_all(bytes)),
        };
        sent.map_err(|error| self.failure(error))
    }

    fn failure(&self, error: io::Error) -> Failed {
        let closed = Failed::new(FailureKind::ClosedPipe, "the reader has gone away").silent();
        match (&self.target, error.kind()) {
            (Target::Console { .. }, io::ErrorKind::BrokenPipe) => closed.fatal(),
            (Target::Program(_), io::ErrorKind::BrokenPipe) => closed,
            (Target::Console { .. }, _) => undelivered(&self.name, error),
            _ => undelivered(&format!("\"{}\"", self.name), error),
        }
    }

    /// Ends the output, and returns what a sink in memory has kept.
    pub fn close(mut self) -> Result<Vec<u8>, Failed> {
        let flushed = self.flush();
        match std::mem::replace(&mut self.target, Target::Nowhere) {
            // A program may stop reading when it likes: its status tells whether all is well.
            Target::Program(mut child) => files::check_exit(&self.name[1..], child.wait())?,
            Target::File(file) => flushed.and(file.close().map_err(|error| self.failure(error)))?,
            _ => flushed?,
        }
        Ok(self.buffer)
    }
}

fn undelivered(destination: &str, error: io::Error) -> Failed {
    let failed = Failed::io(format!("cannot write to {destination}"), error);
    Failed::new(FailureKind::Output, failed.message())
}

/// `text` with control and bidirectional characters spelled out, so that it cannot steer a terminal.
fn defused(text: &[u8]) -> Vec<u8> {
    let mut shown = Vec::with_capacity(text.len());
    crate::render::printable(&mut shown, text);
    shown
}

/// `write_all` that also suits a pipe which its other user has made non-blocking.
fn write_waiting(file: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(count) => bytes = &bytes[count..],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

struct Streams {
    console: Sink,
    errors: Sink,
    redirect: Option<Sink>,
    /// A write failed where its caller could not say so. The next flush does.
    unreported: Option<Failed>,
}

impl Streams {
    fn current(&mut self) -> &mut Sink {
        self.redirect.as_mut().unwrap_or(&mut self.console)
    }

    fn flush(&mut self) -> Result<(), Failed> {
        let flushed = self.console.flush().and(self.current().flush());
        self.unreported.take().map_or(flushed, Err)
    }

    fn write_error(&mut self, text: &[u8]) {
        self.unreported = self.flush().err();
        let sink = match &mut self.redirect {
            Some(sink) if sink.is_memory() => sink,
            _ if self.console.is_memory() => &mut self.console,
            _ => &mut self.errors,
        };
        let shown = sink.is_screen().then(|| defused(text));
        // There is nowhere left to report a failure to report.
        let _ = sink
            .write(shown.as_deref().unwrap_or(text))
            .and(sink.flush());
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    Current,
    Console,
    Errors,
}

/// A cheap handle on the shell's output, which engine callbacks and other threads may hold.
///
/// Its errors carry a `Failed`. On a screen it spells out control characters, unless `verbatim`.
#[derive(Clone)]
pub(crate) struct Output {
    shared: Arc<(Arc<Guard>, Mutex<Streams>)>,
    route: Route,
    verbatim: bool,
}

impl Output {
    /// Prints nowhere until it is given a console.
    pub(super) fn new(guard: &Arc<Guard>) -> Self {
        let streams = Streams {
            console: Sink::nowhere(),
            errors: Sink::nowhere(),
            redirect: None,
            unreported: None,
        };
        Self {
            shared: Arc::new((Arc::clone(guard), Mutex::new(streams))),
            route: Route::Current,
            verbatim: false,
        }
    }

    fn streams(&self) -> MutexGuard<'_, Streams> {
        lock(&self.shared.1)
    }

    pub fn guard(&self) -> &Guard {
        &self.shared.0
    }

    pub fn use_standard_streams(&self) {
        self.replace_console(Sink::console("stdout", duplicate(io::stdout())));
        self.streams().errors = Sink::standard_error();
    }

    pub fn replace_console(&self, sink: Sink) -> Sink {
        std::mem::replace(&mut self.streams().console, sink)
    }

    /// Sends output to `sink`, or back to the console. Returns the sink before, to be closed.
    pub fn redirect(&self, sink: Option<Sink>) -> Option<Sink> {
        std::mem::replace(&mut self.streams().redirect, sink)
    }

    /// What a redirect to memory holds so far.
    pub fn captured(&self) -> Option<Vec<u8>> {
        let streams = self.streams();
        let sink = streams.redirect.as_ref().filter(|sink| sink.is_memory());
        sink.map(|sink| sink.buffer.clone())
    }

    pub fn captured_length(&self) -> usize {
        self.streams().current().buffer.len()
    }

    /// For a writer that does its own escaping, or means to send colours.
    pub fn verbatim(mut self) -> Self {
        self.verbatim = true;
        self
    }

    /// Standard output, even while output is redirected.
    pub fn console(mut self) -> Self {
        self.route = Route::Console;
        self
    }

    /// Standard error.
    pub fn errors(mut self) -> Self {
        self.route = Route::Errors;
        self
    }

    pub fn is_errors(&self) -> bool {
        self.route == Route::Errors
    }

    /// Whether output goes to a terminal just now.
    pub fn is_screen(&self) -> bool {
        self.streams().current().is_screen()
    }

    /// The name that output is redirected to.
    pub fn redirected_to(&self) -> Option<String> {
        self.streams()
            .redirect
            .as_ref()
            .map(|sink| sink.name.clone())
    }

    /// Prints a line on standard error.
    pub fn warn(&self, line: &[u8]) {
        if let Err(error) = self.clone().errors().write_all(&[line, b"\n"].concat()) {
            self.streams().unreported = Some(error.into());
        }
    }

    /// Prints on standard error, whatever is left of the output budget.
    pub fn report(&self, text: &[u8]) {
        self.streams().write_error(text);
    }

    /// `report`, past any redirect to memory, which nobody may get to look at.
    pub fn report_aloud(&self, text: &[u8]) {
        let mut streams = self.streams();
        let capture = streams.redirect.take_if(|sink| sink.is_memory());
        streams.write_error(text);
        streams.redirect = streams.redirect.take().or(capture);
    }

    /// Flushes, and fails if that or any earlier write did and has not been reported.
    pub fn settle(&self) -> Result<(), Failed> {
        self.streams().flush()
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (guard, mut streams) = (&self.shared.0, self.streams());
        let sink = match self.route {
            Route::Current => streams.current(),
            Route::Console => &mut streams.console,
            Route::Errors => {
                if streams.console.is_memory() || guard.is_safe() {
                    guard.count_output(bytes.len())?;
                }
                streams.write_error(bytes);
                return Ok(bytes.len());
            }
        };
        let shown = (!self.verbatim && sink.is_screen()).then(|| defused(bytes));
        let counted = guard.count_output(bytes.len());
        if let Err(failed) = counted.and_then(|()| sink.write(shown.as_deref().unwrap_or(bytes))) {
            streams.unreported = Some(failed.clone());
            return Err(failed.into());
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut streams = self.streams();
        let flushed = streams.flush();
        streams.unreported = flushed.clone().err();
        Ok(flushed?)
    }
}
