//! Shows that slow work is still going, and how far it has come.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::commands::{Command, Work};
use crate::guard::Guard;
use crate::os::terminal::{StatusLine, has_child, is_dumb};
use crate::render::fit::screen_size;
use crate::text::{Palette, Style, duration, shortened};

const DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);
/// A wait for a lock shows sooner than other slow work.
const LOCK_TICKS: u32 = 3;
const WAITING: &str = "Waiting for a lock that another connection holds";
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const BAR_CELLS: usize = 24;

/// Draws from a thread of its own until it is dropped.
pub(super) struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    /// `command` is `None` for SQL.
    pub(super) fn start(command: Option<&Command>, guard: Arc<Guard>) -> Option<Progress> {
        if !io::stderr().is_terminal() {
            return None;
        }
        let (name, work) =
            command.map_or(("", Work::Ordinary), |command| (command.name, command.work));
        let (stop, stopped) = mpsc::channel();
        let (started, status) = (Instant::now(), StatusLine::open());
        let (mut pauses, mut waiting_ticks) = (guard.lock_pauses(), 0);
        let draw = move || {
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let is_waiting = std::mem::replace(&mut pauses, guard.lock_pauses()) != pauses;
                waiting_ticks = if is_waiting { waiting_ticks + 1 } else { 0 };
                let shows_wait = waiting_ticks >= LOCK_TICKS;
                // A dumb terminal cannot erase a line, so it gets only this one, once.
                if is_dumb() {
                    if waiting_ticks == LOCK_TICKS {
                        let _ = writeln!(io::stderr(), "{WAITING}");
                    }
                    continue;
                }
                if started.elapsed() < DELAY && !shows_wait {
                    continue;
                }
                // An editor or a pager may have the screen. A program that feeds an import has not.
                if work != Work::WritesRows && has_child() {
                    status.give_way();
                    continue;
                }
                // What a script's commands report says nothing about the script's own end.
                let progress = guard.progress().filter(|_| work != Work::RunsScript);
                let text = match shows_wait {
                    true => format!(
                        "{WAITING} · {} · Ctrl-C stops it",
                        duration(started.elapsed())
                    ),
                    false => describe(name, started.elapsed(), progress),
                };
                let text = shortened(&text, screen_size().0.saturating_sub(1));
                status.show(&Palette::for_stream(true).paint(Style::Faint, &text));
            }
        };
        let thread = thread::Builder::new().spawn(draw).ok()?;
        Some(Progress(Some((stop, thread))))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

fn describe(command: &str, elapsed: Duration, progress: Option<(u64, u64)>) -> String {
    let name = if command.is_empty() {
        String::new()
    } else {
        format!(".{command} ")
    };
    let Some((done @ 1.., total @ 1..)) = progress else {
        let spinner = SPINNER[(elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
        return format!(
            "{spinner} {name}{} elapsed · Ctrl-C stops it",
            duration(elapsed)
        );
    };
    let fraction = (done as f64 / total as f64).min(1.0);
    let filled = (fraction * BAR_CELLS as f64) as usize;
    let bar = "█".repeat(filled) + &"░".repeat(BAR_CELLS - filled);
    let seconds_left = (elapsed.as_secs_f64() * (1.0 - fraction) / fraction).ceil() as u64;
    let left = duration(Duration::from_secs(seconds_left.max(1))).replace(".0 ", " ");
    format!("{name}{bar} {:3}% · {left} left", (fraction * 100.0) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_left_follows_from_the_pace_so_far() {
        let text = |command, progress| describe(command, Duration::from_secs(2), progress);
        assert_eq!(
            text("import", Some((25, 100))),
            ".import ██████░░░░░░░░░░░░░░░░░░  25% · 6 s left"
        );
        assert_eq!(
            text("import", Some((25, 0))),
            "⠋ .import 2.0 s elapsed · Ctrl-C stops it"
        );
        assert_eq!(text("", None), "⠋ 2.0 s elapsed · Ctrl-C stops it");
    }
}
