//! The command line of `litesh-serve`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use clap::builder::RangedU64ValueParser;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use super::settings::Settings;
use crate::guard::parse_size;

/// Below this there is no room for a message's own envelope, or for the engine to open a file.
const SMALLEST_MESSAGE: u64 = 1 << 10;
const SMALLEST_REPLY: u64 = 4 << 10;
const SMALLEST_HEAP: u64 = 8 << 20;
const LONGEST_SECONDS: f64 = 1e9;

pub(super) fn command() -> Command {
    Command::new("litesh-serve")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Serve SQLite databases to AI agents")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommand(mcp())
}

fn mcp() -> Command {
    Command::new("mcp")
        .about("Speak MCP on standard input and output")
        .arg(
            Arg::new("file")
                .value_name("FILE")
                .value_parser(value_parser!(PathBuf))
                .help("The default database, which must exist"),
        )
        .arg(path(
            "root",
            "DIR",
            "Let `db`, `import` and `export` name files inside DIR",
        ))
        .arg(flag("write", "Allow `execute`, `import` and `export`"))
        .arg(flag("readonly", "Allow no writes (the default)").conflicts_with("write"))
        .args(settings_options())
}

fn settings_options() -> [Arg; 8] {
    let sized = |name, default, least, help| {
        let read = move |text: &str| size(text, least);
        valued(name, "SIZE", help)
            .default_value(default)
            .value_parser(read)
    };
    [
        flag(
            "no-confirm",
            "Drop things and change many rows without asking the user",
        ),
        count(
            "rows",
            "Rows returned when a call names no limit [default: 200]",
        ),
        count("max-rows", "The most rows a call may ask for").default_value("10000"),
        seconds("max-time", "60", "Time for one call"),
        sized("max-request", "1M", SMALLEST_MESSAGE, "Size of one request"),
        sized("max-reply", "8M", SMALLEST_REPLY, "Size of one reply"),
        sized(
            "max-memory",
            "1G",
            SMALLEST_HEAP,
            "SQLite's memory, for all calls together",
        ),
        seconds(
            "expire",
            "600",
            "How long a question or a link to a result stays good",
        ),
    ]
    .map(|option| option.help_heading("Limits"))
}

pub(super) fn settings(matches: &ArgMatches) -> anyhow::Result<Settings> {
    let max_rows = given(matches, "max-rows")?;
    let rows = given(matches, "rows").unwrap_or(usize::min(200, max_rows));
    ensure!(
        rows <= max_rows,
        "--rows {rows} is above --max-rows {max_rows}"
    );
    Ok(Settings {
        rows,
        max_rows,
        call_time: given(matches, "max-time")?,
        request_bytes: given(matches, "max-request")?,
        reply_bytes: given(matches, "max-reply")?,
        memory_bytes: given(matches, "max-memory")?,
        lifetime: given(matches, "expire")?,
        confirm: !matches.get_flag("no-confirm"),
    })
}

pub(super) fn given<T: Clone + Send + Sync + 'static>(
    matches: &ArgMatches,
    name: &str,
) -> anyhow::Result<T> {
    let value = matches.get_one(name).cloned();
    value.ok_or_else(|| anyhow::anyhow!("--{name} is required"))
}

fn flag(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name)
        .long(name)
        .action(ArgAction::SetTrue)
        .help(help)
}

fn valued(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

fn path(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    valued(name, value, help).value_parser(value_parser!(PathBuf))
}

fn count(name: &'static str, help: &'static str) -> Arg {
    let positive = RangedU64ValueParser::<usize>::new().range(1..=u64::from(u32::MAX >> 4));
    valued(name, "N", help).value_parser(positive)
}

fn seconds(name: &'static str, default: &'static str, help: &'static str) -> Arg {
    let read = |text: &str| {
        let seconds = text
            .parse()
            .ok()
            .filter(|s| *s > 0.0 && *s <= LONGEST_SECONDS);
        let time = seconds.map(Duration::from_secs_f64);
        time.ok_or("expected a positive number of seconds")
    };
    valued(name, "SECONDS", help)
        .default_value(default)
        .value_parser(read)
}

fn size(text: &str, least: u64) -> Result<usize, String> {
    let bytes = parse_size(text).filter(|bytes| *bytes >= least);
    let bytes = bytes.and_then(|bytes| usize::try_from(bytes).ok());
    bytes.ok_or_else(|| format!("expected a size such as 64K or 8M, of at least {least} bytes"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manuals_name_every_option() {
        let page = include_str!("../../man/litesh-serve.1").replace("\\-", "-");
        let guide = include_str!("../../docs/serving.md");
        command().debug_assert();
        for subcommand in command().get_subcommands() {
            for name in subcommand.get_arguments().filter_map(Arg::get_long) {
                let option = format!("--{name}");
                assert!(page.contains(&option), "the man page lacks {option}");
                assert!(guide.contains(&option), "serving.md lacks {option}");
            }
        }
    }
}
