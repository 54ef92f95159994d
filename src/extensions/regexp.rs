//! `regexp` and `regexpi`: sqlite3's dialect, translated for the regex crate.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Write;
use std::iter::Peekable;
use std::rc::Rc;
use std::str::Chars;

use regex::{Regex, RegexBuilder};

use crate::engine::extend::{Invocation, Outcome, Reply, Slot, State, fault};
use crate::error::Failed;
use crate::guard::Reservation;

const MAX_PATTERN_BYTES: usize = 50_000;
/// The size, in states of a matching automaton, past which sqlite3 refuses a pattern.
const MAX_STATES: usize = 12_575;
const COMPILED_SIZE_LIMIT: usize = 32 << 20;
/// What a state may cost once it is compiled for UTF-8, with its share of the caches.
const BYTES_PER_STATE: usize = 1 << 10;
const MAX_CACHED_PATTERNS: usize = 1000;
const MAX_CACHED_SIZE: usize = 200;
const TOO_BIG: &str = "REGEXP pattern too big";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Case {
    Exact,
    /// ASCII letters of the subject, and those written as such in the pattern, become lower case.
    Folded,
}

impl Case {
    fn apply(self, text: &[u8]) -> Cow<'_, str> {
        // The strict check is several times faster than the lossy one.
        let mut text =
            str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::from);
        if matches!(self, Self::Folded) {
            text.to_mut().make_ascii_lowercase();
        }
        text
    }
}

pub(super) fn exact(call: &Invocation, state: &State) -> Outcome {
    search(call, state, Case::Exact)
}

pub(super) fn ignoring_case(call: &Invocation, state: &State) -> Outcome {
    search(call, state, Case::Folded)
}

fn search(call: &Invocation, state: &State, case: Case) -> Outcome {
    if call.arg(0).is_null() {
        return Ok(Reply::Null);
    }
    let compiled = state.get_or_make(Slot::FirstArgument, || compile_cached(call, state, case))?;
    let matches = |subject| compiled.regex.is_match(&case.apply(subject)).into();
    Ok(call.arg(1).text().map_or(Reply::Null, matches))
}

struct Compiled {
    regex: Regex,
    _room: Reservation,
}

/// Patterns that come from a table recur from row to row, and compiling costs far more than matching.
fn compile_cached(call: &Invocation, state: &State, case: Case) -> Result<Rc<Compiled>, Failed> {
    let pattern = call.arg(0).text().unwrap_or_default();
    let recent = state.get_or_make(Slot::Patterns, || Ok(RefCell::new(HashMap::new())))?;
    let mut recent = recent.borrow_mut();
    let key = (pattern.to_vec(), case);
    if let Some(compiled) = recent.get(&key) {
        return Ok(Rc::clone(compiled));
    }
    let (regex, states) = compile(pattern, case).map_err(fault)?;
    let _room = call.guard().reserve(states * BYTES_PER_STATE)?;
    let compiled = Rc::new(Compiled { regex, _room });
    if recent.len() < MAX_CACHED_PATTERNS && pattern.len().max(states) <= MAX_CACHED_SIZE {
        recent.insert(key, Rc::clone(&compiled));
    }
    Ok(compiled)
}

/// The matcher, and its size in states.
fn compile(pattern: &[u8], case: Case) -> Result<(Regex, usize), &'static str> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(TOO_BIG);
    }
    let pattern = String::from_utf8_lossy(pattern);
    // A leading `^` anchors every alternative, not just the first.
    let (anchor, body) = pattern
        .strip_prefix('^')
        .map_or(("", &*pattern), |body| (r"\A", body));
    let (translated, states) = Translator::new(body, case).translate()?;
    let mut builder = RegexBuilder::new(&format!("(?s){anchor}(?:{translated})"));
    let regex = builder.size_limit(COMPILED_SIZE_LIMIT).build();
    Ok((regex.map_err(|_| TOO_BIG)?, states))
}

/// Where a piece of the pattern begins: in the translation, and in the count of states.
#[derive(Clone, Copy)]
struct Position {
    offset: usize,
    states: usize,
}

struct Translator<'p> {
    input: Peekable<Chars<'p>>,
    case: Case,
    output: String,
    states: usize,
    groups: Vec<Position>,
    /// What a repetition here would apply to.
    operand: Option<Position>,
    /// Reported only when nothing else is wrong.
    unknown_escape: bool,
}

type Step = Result<(), &'static str>;

impl<'p> Translator<'p> {
    fn new(pattern: &'p str, case: Case) -> Self {
        Self {
            input: pattern.chars().peekable(),
            case,
            output: String::new(),
            states: 0,
            groups: Vec::new(),
            operand: None,
            unknown_escape: false,
        }
    }

    fn translate(mut self) -> Result<(String, usize), &'static str> {
        while let Some(next) = self.input.next() {
            self.step(next)?;
            if self.states > MAX_STATES {
                return Err(TOO_BIG);
            }
        }
        match self {
            _ if !self.groups.is_empty() => Err("unmatched '('"),
            _ if self.unknown_escape => Err("unknown \\ escape"),
            _ => Ok((self.output, self.states)),
        }
    }

    fn step(&mut self, next: char) -> Step {
        let here = Position {
            offset: self.output.len(),
            states: self.states,
        };
        self.operand = match next {
            '*' => return self.repeat("*", 2, "'*' without operand"),
            '+' => return self.repeat("+", 1, "'+' without operand"),
            '?' => return self.repeat("?", 1, "'?' without operand"),
            '{' => return self.counted_repeat(),
            '(' => {
                self.groups.push(here);
                self.output.push_str("(?:");
                None
            }
            ')' => {
                self.output.push(')');
                Some(self.groups.pop().ok_or("unrecognized character")?)
            }
            '|' => {
                self.output.push('|');
                self.states += 2;
                None
            }
            _ => {
                self.atom(next)?;
                self.states += 1;
                Some(here)
            }
        };
        Ok(())
    }

    fn atom(&mut self, first: char) -> Step {
        let shorthand = match first {
            '[' => return self.class(),
            '.' => Some("."),
            '^' => Some(r"\A"),
            '$' => Some(r"\z"),
            '\\' => self.input.next_if_map(|it| class_escape(it).ok_or(it)),
            _ => None,
        };
        match shorthand {
            Some(translation) => self.output.push_str(translation),
            None => match self.character(first) {
                // The subject ends at its first NUL.
                0 => self.output.push_str(r"\z"),
                code => self.push_class(false, &[(code, code)]),
            },
        }
        Ok(())
    }

    fn repeat(&mut self, suffix: &str, states: usize, without_operand: &'static str) -> Step {
        // The group keeps `a*?` and `a++` meaning one repetition of another.
        self.output
            .insert_str(self.operand.ok_or(without_operand)?.offset, "(?:");
        self.output.push(')');
        self.output.push_str(suffix);
        self.states = self.states.saturating_add(states);
        Ok(())
    }

    fn counted_repeat(&mut self) -> Step {
        const WITHOUT_OPERAND: &str = "'{m,n}' without operand";
        let size = self.states - self.operand.ok_or(WITHOUT_OPERAND)?.states;
        let least = self.count()?;
        let has_range = self.input.next_if_eq(&',').is_some();
        let most = if has_range { self.count()? } else { least };
        match self.input.next() {
            Some('}') if most < least => Err("n less than m in '{m,n}'"),
            Some('}') if most == 0 => Err("both m and n are zero in '{m,n}'"),
            Some('}') => self.repeat(
                &format!("{{{least},{most}}}"),
                size * (most - 1) + most - least,
                WITHOUT_OPERAND,
            ),
            _ => Err("unmatched '{'"),
        }
    }

    fn count(&mut self) -> Result<usize, &'static str> {
        let mut count = 0;
        while let Some(digit) = self.input.next_if(char::is_ascii_digit) {
            count = count * 10 + (digit as usize - '0' as usize);
            if count > MAX_STATES {
                return Err(TOO_BIG);
            }
        }
        Ok(count)
    }

    fn class(&mut self) -> Step {
        const UNCLOSED: &str = "unclosed '['";
        let negated = self.input.next_if_eq(&'^').is_some();
        let mut ranges = Vec::new();
        loop {
            let first = self.input.next().ok_or(UNCLOSED)?;
            if first == '[' && self.input.peek() == Some(&':') {
                return Err("POSIX character classes not supported");
            }
            let low = self.character(first);
            let mut high = low;
            if self.input.next_if_eq(&'-').is_some() {
                let last = self.input.next().ok_or(UNCLOSED)?;
                high = self.character(last);
                self.states += 1;
            }
            ranges.push((low, high));
            self.states += 1;
            if self.input.next_if_eq(&']').is_some() {
                self.push_class(negated, &ranges);
                return if high == 0 { Err(UNCLOSED) } else { Ok(()) };
            }
        }
    }

    /// Writes the ranges, without those that hold no character: reversed ones and surrogates.
    fn push_class(&mut self, negated: bool, ranges: &[(u32, u32)]) {
        // NUL is in no subject, so it keeps an empty class valid without changing its meaning.
        self.output.push_str(if negated { r"[^\x00" } else { "[" });
        let start = self.output.len();
        for &(low, high) in ranges {
            let low = char::from_u32(low).map_or(0xe000, u32::from);
            let high = char::from_u32(high).map_or(0xd7ff, u32::from);
            if low <= high {
                let _ = write!(self.output, r"\x{{{low:x}}}-\x{{{high:x}}}");
            }
        }
        let is_empty = self.output.len() == start;
        self.output.push_str(if is_empty { r"\x00]" } else { "]" });
    }

    /// The code of the character that begins with `first`, which may start an escape.
    fn character(&mut self, first: char) -> u32 {
        match (first, self.case) {
            ('\\', _) => self.escape(),
            (_, Case::Exact) => first.into(),
            (_, Case::Folded) => first.to_ascii_lowercase().into(),
        }
    }

    fn escape(&mut self) -> u32 {
        let mut ahead = self.input.clone();
        let Some(letter) = ahead.next() else {
            return 0;
        };
        let mut hexadecimal = |digits| {
            (0..digits).try_fold(0, |code, _| Some(code * 16 + ahead.next()?.to_digit(16)?))
        };
        let code = match letter {
            'x' => hexadecimal(2),
            'u' => hexadecimal(4),
            _ => plain_escape(letter),
        };
        match code {
            Some(_) => self.input = ahead,
            None => self.unknown_escape = true,
        }
        code.unwrap_or(letter.into())
    }
}

fn class_escape(letter: char) -> Option<&'static str> {
    Some(match letter {
        'b' => r"(?-u:\b)",
        'd' => "[0-9]",
        'D' => "[^0-9]",
        's' => r"[\t-\r ]",
        'S' => r"[^\t-\r ]",
        'w' => "[0-9A-Za-z_]",
        'W' => "[^0-9A-Za-z_]",
        _ => return None,
    })
}

fn plain_escape(letter: char) -> Option<u32> {
    match letter {
        'a' => Some(0x07),
        't' => Some(0x09),
        'n' => Some(0x0a),
        'v' => Some(0x0b),
        'f' => Some(0x0c),
        'r' => Some(0x0d),
        _ => r"\()*.+?[$^{|}]-".contains(letter).then_some(letter.into()),
    }
}
