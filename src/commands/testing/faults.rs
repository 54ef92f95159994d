//! `.testctrl fault_install`, which makes SQLite pretend that things fail.

use std::sync::Mutex;

use crate::commands::Word;
use crate::commands::inspect::small_integer;
use crate::context::Context;
use crate::context::inspection::Outlet;
use crate::engine::inspect::install_fault_hook;
use crate::error::Failed;
use crate::os::lock;

const USAGE: &str = "Usage: .testctrl fault_install ARGS
Possible arguments:
   off               Stop injecting faults
   on                Start injecting faults
   reset             Start the counts afresh
   status            Show the settings and counts
   -v                Print more
   -q                Print less
   --errcode N       Fail with the code N
   --id ID           Fail only at the place numbered ID
   --interval N      Let N calls pass between faults
   --repeat N        Stop after N faults; 0 is never
   --skip N          Let the first N calls pass";

struct Faults {
    place: i32,
    code: i32,
    /// Calls still to let pass.
    countdown: i32,
    hits: i32,
    interval: i32,
    verbosity: i32,
    repeat: i32,
    skip: i32,
    out: Option<Outlet>,
}

/// SQLite has one fault hook for the whole process.
static FAULTS: Mutex<Faults> = Mutex::new(Faults {
    place: -1,
    code: 0,
    countdown: 0,
    hits: 0,
    interval: 0,
    verbosity: 0,
    repeat: 0,
    skip: 0,
    out: None,
});

pub(super) fn configure(context: &Context, words: &[Word]) -> Result<(), Failed> {
    if words.is_empty() {
        return context.print(USAGE);
    }
    lock(&FAULTS).out = Some(Outlet::Stream(context.out().console()));
    let mut words = words.iter();
    while let Some(word) = words.next() {
        match word.text() {
            "off" => install_fault_hook(None),
            "on" | "reset" => start(),
            "status" => context.print(lock(&FAULTS).status())?,
            _ if lock(&FAULTS).set(word, &mut words).is_some() => {}
            _ => {
                context.warn(format!("Unrecognized fault_install argument: \"{word}\""));
                context.print(USAGE)?;
                return Err(Failed::usage("unrecognized argument").silent());
            }
        }
    }
    Ok(())
}

fn start() {
    let mut faults = lock(&FAULTS);
    (faults.countdown, faults.hits) = (faults.skip, 0);
    if faults.code == 0 {
        faults.code = 1;
    }
    // Installing calls the hook once.
    drop(faults);
    install_fault_hook(Some(|place| lock(&FAULTS).decide(place)));
}

impl Faults {
    fn set<'a>(&mut self, word: &Word, rest: &mut impl Iterator<Item = &'a Word>) -> Option<()> {
        let mut number = || rest.next().map(small_integer);
        match word.option()? {
            "v" => self.verbosity = (self.verbosity + 1).min(2),
            "q" => self.verbosity = (self.verbosity - 1).max(0),
            "errcode" => self.code = number()?,
            "id" => self.place = number()?,
            "interval" => self.interval = number()?,
            "repeat" => self.repeat = number()?,
            "skip" => self.skip = number()?,
            _ => return None,
        }
        Some(())
    }

    fn status(&self) -> String {
        let fields = [
            ("iId:", self.place),
            ("iErr:", self.code),
            ("iCnt:", self.countdown),
            ("nHit:", self.hits),
            ("iInterval:", self.interval),
            ("eVerbose:", self.verbosity),
            ("nRepeat:", self.repeat),
            ("nSkip:", self.skip),
        ];
        fields
            .map(|(name, value)| format!("faultsim.{name:<10} {value}"))
            .join("\n")
    }

    fn say(&self, verbosity: i32, line: String) {
        if let Some(out) = self.out.as_ref().filter(|_| self.verbosity >= verbosity) {
            out.print(&[line.as_bytes()]);
        }
    }

    /// The code to fail with at `place`, or 0.
    fn decide(&mut self, place: i32) -> i32 {
        if self.place > 0 && self.place != place || self.repeat > 0 && self.hits >= self.repeat {
            return 0;
        }
        if self.countdown > 0 {
            self.countdown -= 1;
            let left = self.countdown;
            self.say(2, format!("FAULT-SIM id={place} no-fault (cnt={left})"));
            return 0;
        }
        self.say(1, format!("FAULT-SIM id={place} returns {}", self.code));
        self.countdown = self.interval;
        self.hits = self.hits.saturating_add(1);
        self.code
    }
}
