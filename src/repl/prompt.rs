//! The banner and the prompts.

use crate::context::{Context, Origin};

use crate::error::Failed;
use crate::render::fit::one_line;
use crate::sql::Pending;
use crate::text::{Palette, Style, shortened};

const WIDEST_NAME: usize = 24;

pub(super) struct Prompt {
    pub text: String,
    pub styled: String,
}

impl Prompt {
    pub fn plain(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            styled: text.to_owned(),
        }
    }
}

pub(super) fn greet(context: &Context, origin: &Origin) -> Result<(), Failed> {
    let (version, engine) = (env!("CARGO_PKG_VERSION"), crate::engine::version());
    let mut lines = vec![
        format!("litesh {version}, SQLite version {engine}"),
        "Enter \".help\" for usage hints.".into(),
    ];
    if *origin == Origin::Terminal {
        if matches!(context.path(), ":memory:" | "") && context.shell.opened().is_none() {
            lines.push("The database is in memory. \".open FILE\" opens one that lasts.".into());
        }
        lines.extend(context.news_of_file());
    }
    let mut console = context.out().console();
    std::io::Write::write_all(&mut console, (lines.join("\n") + "\n").as_bytes())?;
    console.settle()
}

pub(super) fn database_name(context: &Context) -> String {
    let name = context
        .shell
        .connections
        .source()
        .file()
        .and_then(|file| Some(one_line(file.file_name()?.as_encoded_bytes())));
    shortened(name.as_deref().unwrap_or("memory"), WIDEST_NAME)
}

/// `app.db> `, and `app.db*> ` in a transaction.
pub(super) fn main(context: &Context) -> Prompt {
    if let Some(chosen) = &context.shell.terminal.prompts.main {
        return Prompt::plain(chosen);
    }
    let name = database_name(context);
    let (mark, ink) = if context.shell.in_transaction() {
        ("*", Style::Warning)
    } else {
        ("", Style::Strong)
    };
    let label = name + mark;
    Prompt {
        text: format!("{label}> "),
        styled: Palette::Colour.paint(ink, &label) + "> ",
    }
}

/// sqlite3's prompts, which editors wait for.
pub(super) fn plain(context: &Context, pending: Pending) -> &str {
    let prompts = &context.shell.terminal.prompts;
    match pending {
        Pending::Nothing => prompts.main.as_deref().unwrap_or("sqlite> "),
        _ => prompts.continuation.as_deref().unwrap_or("   ...> "),
    }
}
