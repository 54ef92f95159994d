//! `.progress`

use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::small_integer;
use crate::commands::{Call, Flow, misuse};
use crate::context::Context;
use crate::context::inspection::{Outlet, ProgressCount};
use crate::engine::ProgressObserver;
use crate::error::Failed;
use crate::os::lock;

/// Instructions between two checks of the clock, when only a timeout is given.
const TIMEOUT_INTERVAL: i32 = 100;

#[derive(Default)]
struct Options {
    instructions: i32,
    max_calls: Option<u64>,
    max_seconds: Option<f64>,
    once: bool,
    quiet: bool,
    resets: bool,
}

pub(super) fn progress(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let mut options = Options::parse(call)?;
    let count = Arc::new(Mutex::new(ProgressCount {
        calls: 0,
        resets: options.resets,
        input_started: Instant::now(),
    }));
    context.shell.inspection.progress = Some(Arc::clone(&count));
    let out = Outlet::Stream(context.out());
    let observer = (options.instructions > 0).then(|| ProgressObserver {
        instructions: options.instructions,
        call: Box::new(move || options.interrupts(&mut lock(&count), &out)),
    });
    context.database()?.observe_progress(observer);
    Ok(Flow::Continue)
}

impl Options {
    fn parse(call: &mut Call<'_>) -> Result<Self, Failed> {
        let mut options = Self::default();
        while let Some(word) = call.next_word() {
            match word.option() {
                None => options.instructions = small_integer(word),
                Some("once") => options.once = true,
                Some("quiet" | "q") => options.quiet = true,
                Some("reset") => options.resets = true,
                Some("limit") => {
                    let missing = || misuse("missing argument on --limit");
                    let max = call.next_word().ok_or_else(missing)?.integer();
                    options.max_calls = u64::try_from(max).ok().filter(|&max| max > 0);
                }
                Some("timeout") => {
                    let seconds = call.value()?.text().parse().ok();
                    options.max_seconds = seconds.filter(|&seconds| seconds > 0.0);
                    options.quiet |= options.max_seconds.is_some();
                    if options.max_seconds.is_some() && options.instructions == 0 {
                        options.instructions = TIMEOUT_INTERVAL;
                    }
                }
                Some(_) => return Err(misuse(format!("unknown option: \"{word}\""))),
            }
        }
        Ok(options)
    }

    fn interrupts(&mut self, count: &mut ProgressCount, out: &Outlet) -> bool {
        let print = |line: String| out.print(&[line.as_bytes()]);
        count.calls += 1;
        if let Some(max) = self.max_seconds {
            let seconds = count.input_started.elapsed().as_secs_f64();
            if seconds >= max {
                print(format!("Progress timeout after {seconds:.6} seconds"));
                return true;
            }
        }
        if self.max_calls.is_some_and(|max| count.calls >= max) {
            print(format!("Progress limit reached ({})", count.calls));
            if self.resets {
                count.calls = 0;
            }
            self.max_calls.take_if(|_| self.once);
            return true;
        }
        if !self.quiet {
            print(format!("Progress {}", count.calls));
        }
        false
    }
}
