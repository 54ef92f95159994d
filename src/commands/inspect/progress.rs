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

/// Instructions between two looks at the clock, when only a timeout is given.
const TIMEOUT_INTERVAL: i32 = 100;

#[derive(Default)]
struct Watch {
    instructions: i32,
    most_calls: Option<u64>,
    most_seconds: Option<f64>,
    once: bool,
    quiet: bool,
    resets: bool,
}

pub(super) fn progress(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let mut watch = Watch::parse(call)?;
    let count = Arc::new(Mutex::new(ProgressCount {
        calls: 0,
        resets: watch.resets,
        input_started: Instant::now(),
    }));
    context.shell.inspection.progress = Some(Arc::clone(&count));
    let out = Outlet::Stream(context.out());
    let observer = (watch.instructions > 0).then(|| ProgressObserver {
        instructions: watch.instructions,
        call: Box::new(move || watch.interrupts(&mut lock(&count), &out)),
    });
    context.database()?.observe_progress(observer);
    Ok(Flow::Continue)
}

impl Watch {
    fn parse(call: &mut Call<'_>) -> Result<Self, Failed> {
        let mut watch = Self::default();
        while let Some(word) = call.next_word() {
            match word.option() {
                None => watch.instructions = small_integer(word),
                Some("once") => watch.once = true,
                Some("quiet" | "q") => watch.quiet = true,
                Some("reset") => watch.resets = true,
                Some("limit") => {
                    let missing = || misuse("missing argument on --limit");
                    let most = call.next_word().ok_or_else(missing)?.integer();
                    watch.most_calls = u64::try_from(most).ok().filter(|&most| most > 0);
                }
                Some("timeout") => {
                    let seconds = call.value()?.text().parse().ok();
                    watch.most_seconds = seconds.filter(|&seconds| seconds > 0.0);
                    watch.quiet |= watch.most_seconds.is_some();
                    if watch.most_seconds.is_some() && watch.instructions == 0 {
                        watch.instructions = TIMEOUT_INTERVAL;
                    }
                }
                Some(_) => return Err(misuse(format!("unknown option: \"{word}\""))),
            }
        }
        Ok(watch)
    }

    fn interrupts(&mut self, count: &mut ProgressCount, out: &Outlet) -> bool {
        let print = |line: String| out.print(&[line.as_bytes()]);
        count.calls += 1;
        if let Some(most) = self.most_seconds {
            let seconds = count.input_started.elapsed().as_secs_f64();
            if seconds >= most {
                print(format!("Progress timeout after {seconds:.6} seconds"));
                return true;
            }
        }
        if self.most_calls.is_some_and(|most| count.calls >= most) {
            print(format!("Progress limit reached ({})", count.calls));
            if self.resets {
                count.calls = 0;
            }
            self.most_calls.take_if(|_| self.once);
            return true;
        }
        if !self.quiet {
            print(format!("Progress {}", count.calls));
        }
        false
    }
}
