//! Replays `tests/transcripts/*.txt`. Set `TRANSCRIPT` to run only files whose name holds it.
//!
//! | A line that starts with | Is |
//! |---|---|
//! | `## ` | The title of a case, which gets a fresh folder |
//! | `$ litesh` | A run, with its arguments |
//! | `> ` | Standard input |
//! | `! ` | Standard error |
//! | `? ` | The exit status, when it is not 0 |
//! | Anything else | Standard output, with the folder's path shown as `.` |
//!
//! After `>= `, `!= ` or `= ` the text may be empty or hold `\\`, `\r`, `\t` and `\xNN`, and a
//! final `\c` stands for no line feed.

#![cfg(unix)]

mod common;

use std::path::Path;

use common::Folder;

#[derive(Default)]
struct Run {
    line: usize,
    arguments: Vec<String>,
    input: Vec<u8>,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    status: i32,
}

fn unescaped(mut text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = text.split_once('\\') {
        bytes.extend(plain.as_bytes());
        let (byte, length) = match escape.as_bytes()[0] {
            b'c' => return bytes,
            b'r' => (b'\r', 1),
            b't' => (b'\t', 1),
            b'x' => (u8::from_str_radix(&escape[1..3], 16).unwrap(), 3),
            other => (other, 1),
        };
        bytes.push(byte);
        text = &escape[length..];
    }
    [&bytes, text.as_bytes(), b"\n"].concat()
}

fn parse(transcript: &str) -> Vec<Vec<Run>> {
    let mut cases: Vec<Vec<Run>> = Vec::new();
    for (line, text) in (1..)
        .zip(transcript.lines())
        .filter(|line| !line.1.is_empty())
    {
        let (mark, rest) = text.split_once(' ').unwrap_or((text, ""));
        if mark == "##" {
            cases.push(Vec::new());
            continue;
        }
        let runs = cases.last_mut().expect("a title comes first");
        if mark == "$" {
            let arguments = shlex::split(rest).expect("closed quotes").split_off(1);
            runs.push(Run {
                line,
                arguments,
                ..Run::default()
            });
            continue;
        }
        let run = runs.last_mut().expect("a `$` line comes after the title");
        match mark {
            ">" => run.input.extend(format!("{rest}\n").bytes()),
            "!" => run.stderr.extend(format!("{rest}\n").bytes()),
            ">=" => run.input.extend(unescaped(rest)),
            "!=" => run.stderr.extend(unescaped(rest)),
            "=" => run.stdout.extend(unescaped(rest)),
            "?" => run.status = rest.parse().unwrap(),
            _ => run.stdout.extend(format!("{text}\n").bytes()),
        }
    }
    cases
}

/// The first line that differs, if any.
fn difference(stream: &str, expected: &[u8], got: &[u8], folder: &Folder) -> Option<String> {
    let path = folder
        .path()
        .as_os_str()
        .as_encoded_bytes()
        .escape_ascii()
        .to_string();
    let lines = |bytes: &[u8]| -> Vec<String> {
        let lines = bytes.split_inclusive(|&byte| byte == b'\n');
        lines
            .map(|line| line.escape_ascii().to_string().replace(&path, "."))
            .collect()
    };
    let (expected, got) = (lines(expected), lines(got));
    let at = (0..expected.len().max(got.len())).find(|&at| expected.get(at) != got.get(at))?;
    let show = |lines: &[String]| lines.get(at).cloned().unwrap_or_else(|| "nothing".into());
    Some(format!(
        "{stream} line {}\n  expected {}\n       got {}",
        at + 1,
        show(&expected),
        show(&got)
    ))
}

fn replay(case: &[Run]) -> Option<String> {
    let folder = Folder::new();
    case.iter().find_map(|run| {
        let ran = common::finish(folder.command(&run.arguments).spawn().unwrap(), &run.input);
        let fault = difference("stderr", &run.stderr, &ran.stderr, &folder)
            .or_else(|| difference("stdout", &run.stdout, &ran.stdout, &folder))
            .or_else(|| {
                (ran.status != Some(run.status)).then(|| format!("status {:?}", ran.status))
            });
        fault.map(|fault| format!("{}: {fault}", run.line))
    })
}

#[test]
fn transcripts_replay_as_written() {
    let wanted = std::env::var("TRANSCRIPT").unwrap_or_default();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts");
    let (mut replayed, mut faults) = (0, Vec::new());
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if name.contains(&wanted) {
            for case in parse(&std::fs::read_to_string(entry.path()).unwrap()) {
                replayed += 1;
                faults.extend(replay(&case).map(|fault| format!("{name}:{fault}")));
            }
        }
    }
    assert!(replayed > 0, "no transcript matches {wanted:?}");
    assert!(
        faults.is_empty(),
        "{} of {replayed} differ:\n{}",
        faults.len(),
        faults.join("\n")
    );
}
