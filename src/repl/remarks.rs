//! What a person is told after a command.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use crate::context::Context;
use crate::os::terminal::is_dumb;
use crate::render::fit::{one_line, screen_size};
use crate::sql::tokens;
use crate::text::{Palette, Style, counted, duration, grouped, shortened};

const WIDEST_STATEMENT: usize = 60;

/// A screen's width of spaces wraps only if a program left the cursor in mid-line, where the
/// prompt would erase what it printed.
pub(super) fn start_fresh_line() {
    let mut screen = io::stdout();
    if screen.is_terminal() && !is_dumb() {
        let _ = write!(screen, "{}\r", " ".repeat(screen_size().0)).and_then(|()| screen.flush());
    }
}

pub(super) fn changed_rows(direct: u64, all: u64, done: &str) -> String {
    let rows = format!("{} {done}", counted(direct, "row"));
    match all.saturating_sub(direct) {
        0 => rows,
        others => format!("{rows}, and {} more changed as a result", grouped(others)),
    }
}

/// The start of a statement, on one line.
pub(super) fn excerpt(sql: &[u8]) -> String {
    let words = tokens(sql)
        .take(4 * WIDEST_STATEMENT)
        .map(|token| match token.is_blank() {
            true => " ".into(),
            false => one_line(&token.text[..token.text.len().min(8 * WIDEST_STATEMENT)]),
        });
    let text: String = words.collect();
    shortened(
        &text.split_whitespace().collect::<Vec<_>>().join(" "),
        WIDEST_STATEMENT,
    )
}

pub(super) fn suggest(context: &Context, meant: Option<String>) {
    if let Some(meant) = meant {
        context.warn(format!("Did you mean {meant}?"));
    }
}

pub(super) fn report(context: &Context, what: &str, elapsed: Duration) {
    let line = format!("{what} ({})", duration(elapsed));
    let line = Palette::for_stream(io::stderr().is_terminal()).paint(Style::Faint, &line) + "\n";
    // Rows come first, and a failure to deliver them is kept for the input loop to report.
    let _ = context.out().flush();
    let _ = io::stderr().write_all(line.as_bytes());
}
