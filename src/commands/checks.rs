//! `.testcase` and `.check`: a script that tests its own output.

use std::io::Write;

use super::{Call, Command, Flow, misuse, redirect};
use crate::context::{Context, Sink};
use crate::error::Failed;
use crate::guard::Effects;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("check", 3, Effects::NONE, check)
        .usage("?OPTIONS? PATTERN")
        .summary("Compare the output since .testcase with PATTERN")
        .details(
            "A PATTERN of <<MARK is the lines that follow, up to one that starts with MARK.\n\
             --exact    Also compare leading and trailing line ends\n\
             --glob     PATTERN is a glob, in which # also matches a number\n\
             --keep     Keep the output for another .check\n\
             --notglob  The output must not match the glob\n\
             --show     Print the output",
        ),
    Command::new("testcase", 8, Effects::NONE, testcase)
        .usage("?OPTIONS? NAME")
        .summary("Capture output for the next .check")
        .details("--error-prefix X  Start a dot command's errors with X"),
];

fn testcase(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let mut name = None;
    while let Some(word) = call.next_word() {
        match word.option() {
            Some("error-prefix") => redirect::set_error_prefix(context, call.value()?),
            _ if name.is_some() => return Err(call.fault("unknown option")),
            _ => name = Some(word.to_string()),
        }
    }
    redirect::end(context)?;
    context.out().redirect(Some(Sink::memory(context.guard())));
    context.shell.tests.active = Some(name.unwrap_or_else(|| place(call)));
    Ok(Flow::Continue)
}

fn place(call: &Call<'_>) -> String {
    let (name, line) = (call.input.origin().name(), call.input.line_number());
    format!("{name}:{line}")
}

#[derive(Clone, Copy)]
enum Comparison {
    Trimmed,
    Exact,
    Glob { wanted: bool },
}

fn check(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let Some(name) = context.shell.tests.active.clone() else {
        return Err(call.fault("no .testcase is active"));
    };
    // The output is copied here, and twice more into a report.
    let length = context.out().captured_length();
    let _room = context.guard().reserve(3 * length)?;
    let got = context.out().captured().unwrap_or_default();
    let (mut comparison, mut keep, mut pattern) = (Comparison::Trimmed, false, None);
    while let Some(word) = call.next_word() {
        match word.option() {
            Some("exact") => comparison = Comparison::Exact,
            Some("glob") => comparison = Comparison::Glob { wanted: true },
            Some("notglob") => comparison = Comparison::Glob { wanted: false },
            Some("keep") => keep = true,
            Some("show") => {
                context.out().console().write_all(&got)?;
                keep = true;
            }
            _ if pattern.is_some() => return Err(call.fault("unknown option")),
            _ => pattern = Some(word.bytes()),
        }
    }
    let place = place(call);
    let expected = match pattern {
        None => return Err(Failed::usage("no PATTERN specified").at_word(0)),
        Some([b'<', b'<', mark @ ..]) if !mark.is_empty() => call.lines_until(context, mark)?.0,
        Some(pattern) => pattern.to_vec(),
    };
    let passed = match comparison {
        Comparison::Trimmed => without_line_ends(&got) == without_line_ends(&expected),
        Comparison::Exact => got == expected,
        Comparison::Glob { wanted } => contains_glob(&expected, &got)? == wanted,
    };
    context.shell.tests.run += 1;
    if !passed {
        context.shell.tests.failed += 1;
        let heading = format!("{place}: .check failed for testcase {name}\nExpected: [");
        let out = context.out();
        let capture = out.redirect(None);
        out.warn(&[heading.as_bytes(), &expected, b"]\nGot:      [", &got, b"]"].concat());
        out.redirect(capture);
    }
    if !keep {
        redirect::end(context)?;
    }
    Ok(Flow::Continue)
}

fn without_line_ends(mut text: &[u8]) -> &[u8] {
    while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = text {
        text = rest;
    }
    text
}

/// Whether some part of `text` matches the glob `pattern`.
fn contains_glob(pattern: &[u8], text: &[u8]) -> Result<bool, Failed> {
    // SQLite's limit on a LIKE or GLOB pattern.
    const MAX_LENGTH: usize = 50_000;
    let malformed = || misuse("the glob is malformed or too long");
    if pattern.len() > MAX_LENGTH {
        return Err(malformed());
    }
    let mut expression = String::from("(?s-u)");
    let mut bytes = pattern.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'*' => expression += ".*",
            b'?' => expression += r"[^\x80-\xbf][\x80-\xbf]*",
            b'#' => expression += "[-+]?[0-9]+",
            b'[' => {
                let is_negated = bytes.next_if_eq(&b'^').is_some();
                expression += if is_negated { "[^" } else { "[" };
                // The first member may be a `]`.
                let first = bytes.next();
                let rest = bytes.by_ref().take_while(|&byte| byte != b']');
                expression.extend(first.into_iter().chain(rest).map(|member| match member {
                    b'-' => "-".into(),
                    _ => format!(r"\x{member:02x}"),
                }));
                expression += "]";
            }
            _ => expression += &format!(r"\x{byte:02x}"),
        }
    }
    let glob = regex::bytes::Regex::new(&expression).map_err(|_| malformed())?;
    Ok(glob.is_match(text))
}
