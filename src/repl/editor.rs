//! The line editor.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustyline::config::Configurer;
use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::{
    Behavior, Cmd, ColorMode, CompletionType, ConditionalEventHandler, Config, EditMode, Event,
    EventContext, EventHandler, ExternalPrinter, KeyCode, KeyEvent, Modifiers, RepeatCount,
};

use super::helper::Helper;
use super::keyboard::Reply;
use super::prompt::Prompt;
use crate::context::Context;
use crate::context::terminal::Keys;
use crate::error::{Failed, FailureKind};
use crate::os::{self, terminal};
use crate::text::Palette;

/// How long after Esc a key still counts as part of one sequence, with vi keys.
const ESCAPE_MILLIS: u16 = 50;

/// How much is read at once, and with what help.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ask {
    /// Enter adds a line until the statement is whole.
    Statement,
    Line,
    Answer,
    /// Only keys that have arrived already. A patient read waits a moment for the rest of a paste.
    Typeahead {
        is_patient: bool,
    },
}

impl Ask {
    pub fn is_sql(self) -> bool {
        matches!(self, Self::Statement | Self::Line)
    }
}

/// What had arrived at the terminal and had not been read.
#[derive(Default)]
pub(super) struct Typeahead {
    /// Those that are not blank.
    pub lines: Vec<String>,
    /// What follows the last Enter.
    pub draft: String,
    /// Ctrl-D came after it.
    pub ends_input: bool,
}

pub(super) struct Editor {
    inner: rustyline::Editor<Helper, MemHistory>,
    /// While one exists, rustyline waits for signals as well as keys, so SIGTERM wakes it.
    printer: Option<Box<dyn ExternalPrinter>>,
    saw_ctrl_d: Arc<AtomicBool>,
}

impl Editor {
    pub fn new(context: &Context) -> Result<Self, Failed> {
        terminal::remember();
        let is_coloured = Palette::for_stream(true) == Palette::Colour;
        let config = Config::builder()
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            .bell_style(rustyline::config::BellStyle::None)
            .color_mode(if is_coloured {
                ColorMode::Enabled
            } else {
                ColorMode::Disabled
            })
            .behavior(if io::stdout().is_terminal() {
                Behavior::Stdio
            } else {
                Behavior::PreferTerm
            });
        let mut inner = rustyline::Editor::with_config(config.build()).map_err(failure)?;
        inner.set_helper(Some(Helper::new(context.guard().clone(), is_coloured)));
        inner.bind_sequence(
            KeyEvent(KeyCode::Tab, Modifiers::NONE),
            EventHandler::Conditional(Box::new(Indent)),
        );
        inner.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
        let saw_ctrl_d = Arc::default();
        let note = EventHandler::Conditional(Box::new(NoteKey(Arc::clone(&saw_ctrl_d))));
        inner.bind_sequence(KeyEvent::ctrl('D'), note);
        let mut editor = Self {
            inner,
            printer: None,
            saw_ctrl_d,
        };
        editor.wake_on_signals();
        Ok(editor)
    }

    fn wake_on_signals(&mut self) {
        let printer = self.inner.create_external_printer().ok();
        self.printer = printer.map(|printer| Box::new(printer) as _);
    }

    /// Takes the keys that are waiting, without showing them. rustyline keeps some in a buffer of
    /// its own, so the only way to reach them is to have it read with a terminal that never waits.
    pub fn take_typeahead(&mut self, taken: &mut Typeahead) {
        self.printer = None;
        self.saw_ctrl_d.store(false, Relaxed);
        terminal::without_echo(|| {
            while let Some(helper) = self.inner.helper_mut() {
                let is_patient = !taken.lines.is_empty();
                helper.begin(Ask::Typeahead { is_patient }, None);
                match self.inner.readline("") {
                    Ok(line) if line.trim().is_empty() => {}
                    Ok(line) => taken.lines.push(line),
                    Err(_) => break,
                }
            }
        });
        self.wake_on_signals();
        taken
            .draft
            .extend(self.inner.helper().map(Helper::take_draft));
        taken.ends_input |= self.saw_ctrl_d.load(Relaxed);
    }

    pub fn history(&mut self) -> &mut MemHistory {
        self.inner.history_mut()
    }

    pub fn read(
        &mut self,
        context: &mut Context,
        prompt: &Prompt,
        ask: Ask,
        draft: &str,
    ) -> Result<Reply, Failed> {
        if os::termination().is_some() {
            return Ok(Reply::End);
        }
        let is_vi = context.shell.terminal.keys == Keys::Vi;
        self.inner
            .set_edit_mode(if is_vi { EditMode::Vi } else { EditMode::Emacs });
        self.inner
            .set_keyseq_timeout(is_vi.then_some(ESCAPE_MILLIS));
        if let Some(helper) = self.inner.helper_mut() {
            helper.begin(ask, context.shell.connections.lend());
        }
        let read = self
            .inner
            .readline_with_initial(&(&prompt.text, &prompt.styled), (draft, ""));
        if let Some(database) = self.inner.helper_mut().and_then(Helper::end) {
            context.shell.connections.give_back(database);
        }
        match read {
            _ if os::termination().is_some() => Ok(Reply::End),
            Ok(text) => Ok(Reply::Text(text)),
            Err(ReadlineError::Interrupted | ReadlineError::Signal(_)) => Ok(Reply::Interrupt),
            Err(ReadlineError::Eof) => Ok(Reply::End),
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                terminal::discard_input();
                context.warn("Error: the input is not UTF-8, and was discarded");
                Ok(Reply::Interrupt)
            }
            Err(error) => Err(failure(error)),
        }
    }
}

fn failure(error: ReadlineError) -> Failed {
    let message = format!("cannot read from the terminal: {error}");
    Failed::new(FailureKind::Io, message)
}

/// At the start of a later line Tab indents, which also keeps indented text whole in a terminal
/// that does not mark pastes.
struct Indent;

impl ConditionalEventHandler for Indent {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        let (_, line) = context.line()[..context.pos()].rsplit_once('\n')?;
        line.trim().is_empty().then(|| Cmd::Insert(1, "  ".into()))
    }
}

/// Notes that its key was pressed, and leaves the key its usual meaning.
struct NoteKey(Arc<AtomicBool>);

impl ConditionalEventHandler for NoteKey {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, _: &EventContext) -> Option<Cmd> {
        self.0.store(true, Relaxed);
        None
    }
}
