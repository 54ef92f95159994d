//! The options. One table drives parsing, `-help`, the man page and the completions.

use std::time::Duration;

use super::generate;
use super::startup_options::{RcFile, StartupOptions, Task};
use crate::commands::format::FormatFlag;
use crate::commands::inspect::EngineFlag;
use crate::commands::{Word, misuse};
use crate::context::SourceKind;
use crate::engine::Access;
use crate::engine::inspect::ProcessSetting;
use crate::error::Failed;
use crate::guard::parse_size;
use crate::render::Mode;

pub(super) struct OptionSpec {
    /// Without a dash. It is accepted with one or two.
    pub name: &'static str,
    /// What each of its values is called.
    pub values: &'static [&'static str],
    /// Empty for one that is accepted only because sqlite3 accepts it, and is not listed.
    pub help: &'static str,
    /// A value's `start` is its place on the command line.
    pub apply: fn(&mut StartupOptions, &[Word]) -> Result<(), Failed>,
}

/// `"name" VALUE… "help" => |startup, values| effect;`
macro_rules! options {
    ($($name:literal $($value:ident)* $help:literal => |$startup:pat_param, $words:pat_param| $effect:expr;)*) => {
        &[$(OptionSpec {
            name: $name,
            values: &[$(stringify!($value)),*],
            help: $help,
            apply: |$startup, $words| {
                let () = $effect;
                Ok(())
            },
        }),*]
    };
}

/// Takes the rest of the command line, so it is split off before the others are parsed.
pub(super) const ARCHIVE: &str = "A";

pub(super) const OPTIONS: &[OptionSpec] = options! {
    "A" ARGS "Run .archive with the remaining arguments, and exit" => |startup, words| startup.archive(words)?;
    "append" "The database is at the end of some other file" => |startup, _| startup.source.kind = SourceKind::Appended;
    "ascii" "Separate values and rows with ASCII control codes" => |startup, _| startup.mode(Mode::Ascii);
    "backslash" "" => |_, _| ();
    "bail" "Stop at the first error" => |startup, _| startup.bail = true;
    "batch" "Behave as in a script, even at a terminal" => |startup, _| startup.interactive = Some(false);
    "box" "Print tables drawn with lines" => |startup, _| startup.mode(Mode::Box);
    "cmd" COMMAND "Run COMMAND before the other input" => |startup, words| startup.tasks.push(Task::Command(bytes(words), words[0].start));
    "column" "Print aligned columns" => |startup, _| startup.mode(Mode::Column);
    "csv" "Print comma-separated values" => |startup, _| startup.mode(Mode::Csv);
    "deserialize" "Work on a copy of the database in memory" => |startup, _| startup.source.kind = SourceKind::Deserialized;
    "echo" "Print each command before it runs" => |startup, _| startup.tasks.push(Task::Echo);
    "eqp" "" => |startup, _| startup.format(FormatFlag::QueryPlan { full: false });
    "eqpfull" "" => |startup, _| startup.format(FormatFlag::QueryPlan { full: true });
    "escape" STYLE "Show control characters as ascii or symbol, or turn that off" => |startup, words| startup.format(FormatFlag::Escape(words[0].to_string()));
    "fit" "Print tables that fit the screen" => |startup, _| startup.mode(Mode::Fit);
    "generate" KIND "Print the man page or completions: man, bash, zsh or fish" => |startup, words| startup.tasks.push(Task::Generate(generate::named(words[0].text())?));
    "header" "Print column names" => |startup, _| startup.format(FormatFlag::Header(true));
    "heap" SIZE "" => |_, _| ();
    "help" "Print this help" => |startup, _| startup.tasks.push(Task::Help);
    "html" "Print the rows of an HTML table" => |startup, _| startup.mode(Mode::Html);
    "ifexists" "Do not create the database" => |startup, _| startup.source.access = Access::Existing;
    "init" FILE "Run FILE first, in place of the rc file" => |startup, words| startup.rc_file.name(&words[0].path());
    "interactive" "Prompt, even if the input is not a terminal" => |startup, _| startup.interactive = Some(true);
    "json" "Print JSON arrays" => |startup, _| startup.mode(Mode::Json);
    "jsonl" "Print one JSON object on each line" => |startup, _| startup.mode(Mode::JsonLines);
    "line" "Print one value on each line" => |startup, _| startup.mode(Mode::Line);
    "list" "Print values with | between them" => |startup, _| startup.mode(Mode::List);
    "lookaside" SIZE N "Give each connection N lookaside slots of SIZE bytes" => |startup, words| startup.engine.push(EngineFlag::Set(ProcessSetting::Lookaside(words[0].integer(), words[1].integer())));
    "markdown" "Print Markdown tables" => |startup, _| startup.mode(Mode::Markdown);
    "max-db-size" SIZE "Keep each database within SIZE, such as 64M or 2G" => |startup, words| startup.budgets.database = Some(size("max-db-size", words)?);
    "max-disk" SIZE "Add at most SIZE to the disk, in all files together (-safe: 1G)" => |startup, words| startup.budgets.disk = Some(size("max-disk", words)?);
    "max-memory" SIZE "Use at most SIZE of memory (-safe: 1G; 0 for no bound)" => |startup, words| startup.budgets.memory = Some(size("max-memory", words)?);
    "max-output" SIZE "Let one command print at most SIZE" => |startup, words| startup.budgets.output = Some(size("max-output", words)?);
    "max-rows" N "Let one command return or import at most N rows" => |startup, words| startup.budgets.rows = Some(count("max-rows", words)?);
    "max-sql" SIZE "Refuse a command longer than SIZE (-safe: 64M)" => |startup, words| startup.budgets.sql = Some(size("max-sql", words)?);
    "max-time" SECONDS "Stop a command after SECONDS (-safe: 60)" => |startup, words| startup.budgets.time = Some(seconds("max-time", words)?);
    "max-total-time" SECONDS "Stop once all commands together have taken SECONDS" => |startup, words| startup.budgets.total_time = Some(seconds("max-total-time", words)?);
    "maxsize" N "Let a -deserialize database grow to N bytes" => |startup, words| startup.source.most_bytes = Some(words[0].integer()).filter(|&size| size > 0);
    "memtrace" "Trace SQLite's allocations on standard error" => |startup, _| startup.engine.push(EngineFlag::Set(ProcessSetting::MemoryTrace));
    "mmap" N "Map up to N bytes of the database into memory" => |startup, words| startup.engine.push(EngineFlag::Set(ProcessSetting::MappedBytes(words[0].integer())));
    "newline" SEP "End each row with SEP" => |startup, words| startup.format(FormatFlag::Newline(bytes(words)));
    "no-rowid-in-view" "Make the rowid of a view an error" => |startup, _| startup.engine.push(EngineFlag::Set(ProcessSetting::NoRowidInView));
    "no-utf8" "" => |_, _| ();
    "nofollow" "Refuse a database that is a symbolic link" => |startup, _| startup.source.no_follow = true;
    "noheader" "Print no column names" => |startup, _| startup.format(FormatFlag::Header(false));
    "noinit" "Do not run the rc file" => |startup, _| startup.rc_file = RcFile::Skipped;
    "nonce" STRING "Let .nonce STRING lift safe mode for one command" => |startup, words| startup.nonce = Some(bytes(words));
    "nullvalue" TEXT "Print TEXT for NULL" => |startup, words| startup.format(FormatFlag::NullValue(bytes(words)));
    "pagecache" SIZE N "Set aside N page cache slots of SIZE bytes" => |startup, words| startup.engine.push(EngineFlag::Set(ProcessSetting::PageCache(words[0].integer(), words[1].integer())));
    "pcachetrace" "Trace the page cache on standard error" => |startup, _| startup.engine.push(EngineFlag::Set(ProcessSetting::PageCacheTrace));
    "psql" "" => |startup, _| startup.mode(Mode::Psql);
    "quote" "Print values as SQL literals" => |startup, _| startup.mode(Mode::Quote);
    "readonly" "Refuse every change to the database" => |startup, _| startup.readonly = true;
    "root" DIR "Allow no file outside DIR, and no program" => |startup, words| startup.root = Some(words[0].path().into());
    "safe" "Allow no file but the database and no program, and set budgets" => |startup, _| startup.safe = true;
    "scanstats" "" => |startup, _| startup.engine.push(EngineFlag::ScanStats);
    "screenwidth" N "Assume that the screen is N columns wide" => |startup, words| startup.format(FormatFlag::ScreenWidth(words[0].integer()));
    "separator" SEP "Put SEP between values" => |startup, words| startup.format(FormatFlag::Separator(bytes(words)));
    "stats" "Print SQLite's statistics after each statement" => |startup, _| startup.engine.push(EngineFlag::Stats);
    "table" "Print tables drawn with ASCII" => |startup, _| startup.mode(Mode::Table);
    "tabs" "Print tab-separated values" => |startup, _| startup.mode(Mode::Tabs);
    "threadsafe" N "" => |startup, words| startup.engine.push(EngineFlag::Set(ProcessSetting::Threading(words[0].integer())));
    "undo" SWITCH "Record changes for .undo: on or off. By default, when standard error is a terminal" => |startup, words| startup.undo = Some(words[0].boolean().ok_or_else(|| misuse(format!("-undo takes on or off, not \"{}\"", words[0])))?);
    "unsafe-testing" "Allow commands and settings that can damage a database" => |startup, _| startup.engine.push(EngineFlag::UnsafeTesting);
    "utf8" "" => |_, _| ();
    "version" "Print the version of SQLite" => |startup, _| startup.tasks.push(Task::Version);
    "vfs" NAME "Use NAME as the default VFS" => |startup, words| startup.engine.push(EngineFlag::Vfs(words[0].to_string()));
    "vfstrace" "Trace calls to the VFS on standard error" => |startup, _| startup.engine.push(EngineFlag::VfsTrace);
    "zip" "The file is a zip archive, shown as the table zip" => |startup, _| startup.source.kind = SourceKind::Zip;
};

impl StartupOptions {
    fn format(&mut self, flag: FormatFlag) {
        self.tasks.push(Task::Format(flag));
    }

    fn mode(&mut self, mode: Mode) {
        self.format(FormatFlag::Mode(mode));
    }

    /// Turns `-A` and its words into the dot command that it stands for.
    fn archive(&mut self, words: &[Word]) -> Result<(), Failed> {
        if self.has_commands() {
            let message = "cannot mix regular SQL or dot-commands with \"-A\"";
            return Err(misuse(message));
        }
        let mut line = b".archive".to_vec();
        for word in words {
            let octal = String::from_iter(word.bytes().iter().map(|byte| format!("\\{byte:03o}")));
            line.extend(format!(" \"{octal}\"").bytes());
        }
        self.commands
            .push((line, words.first().map_or(0, |word| word.start)));
        Ok(())
    }
}

fn bytes(words: &[Word]) -> Vec<u8> {
    words[0].bytes().to_vec()
}

fn bad_value(option: &str, value: &Word, wanted: &str) -> Failed {
    misuse(format!("-{option} takes {wanted}, not \"{value}\""))
}

fn size(option: &str, words: &[Word]) -> Result<u64, Failed> {
    parse_size(words[0].text())
        .ok_or_else(|| bad_value(option, &words[0], "a size such as 64M or 2G"))
}

fn count(option: &str, words: &[Word]) -> Result<u64, Failed> {
    let count = words[0].text().parse();
    count.map_err(|_| bad_value(option, &words[0], "a whole number"))
}

fn seconds(option: &str, words: &[Word]) -> Result<Duration, Failed> {
    let seconds = words[0].text().parse().ok();
    let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or_else(|| bad_value(option, &words[0], "a number of seconds"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_in_order_and_named_once() {
        assert!(OPTIONS.is_sorted_by(|a, b| a.name < b.name));
    }
}
