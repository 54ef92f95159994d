//! The output modes. Each is a style and a preset for the options in a `Spec`.

use super::records::Notation;
use super::{BlobQuote, Quote};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Ascii,
    Box,
    C,
    Column,
    Count,
    Csv,
    Fit,
    Html,
    Insert,
    JsonAtoms,
    JsonObjects,
    Json,
    JsonLines,
    Line,
    List,
    Markdown,
    Off,
    Psql,
    QuotedBox,
    Quote,
    Split,
    Table,
    Tabs,
    Tcl,
    /// What `.www` switches to. It cannot be chosen by name.
    WebPage,
}

/// The lines around and inside a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Frame {
    None,
    Ascii,
    Box,
    Markdown,
}

/// Which sink draws a mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Records(Notation),
    Table(Frame),
    Lines,
    Nothing,
}

/// What choosing a mode sets. `None` is an option that the mode does not use, and leaves alone.
#[derive(Clone, Copy)]
pub(super) struct Preset {
    pub style: Style,
    pub column_separator: Option<&'static str>,
    pub row_separator: Option<&'static str>,
    pub null: Option<&'static str>,
    pub titles: Option<bool>,
    pub quote: Quote,
    pub title_quote: Quote,
    pub blob: BlobQuote,
    pub border: bool,
}

impl Preset {
    const fn new(style: Style) -> Self {
        Self {
            style,
            column_separator: None,
            row_separator: None,
            null: None,
            titles: None,
            quote: Quote::Plain,
            title_quote: Quote::Plain,
            blob: BlobQuote::Auto,
            border: true,
        }
    }

    const fn records(notation: Notation, quote: Quote, null: &'static str) -> Self {
        Self {
            null: Some(null),
            quote,
            title_quote: quote,
            ..Self::new(Style::Records(notation))
        }
    }

    const fn separated(column: &'static str, quote: Quote, null: &'static str) -> Self {
        let preset = Self::records(Notation::Separated, quote, null).rows_ending("\n");
        Self {
            column_separator: Some(column),
            ..preset.titles(false)
        }
    }

    const fn table(frame: Frame) -> Self {
        Self {
            null: Some(""),
            ..Self::new(Style::Table(frame)).titles(true)
        }
    }

    const fn titles(self, shown: bool) -> Self {
        Self {
            titles: Some(shown),
            ..self
        }
    }

    const fn rows_ending(self, separator: &'static str) -> Self {
        Self {
            row_separator: Some(separator),
            ..self
        }
    }
}

impl Mode {
    const NAMES: [(&str, Self); 24] = [
        ("ascii", Self::Ascii),
        ("box", Self::Box),
        ("c", Self::C),
        ("column", Self::Column),
        ("count", Self::Count),
        ("csv", Self::Csv),
        ("fit", Self::Fit),
        ("html", Self::Html),
        ("insert", Self::Insert),
        ("jatom", Self::JsonAtoms),
        ("jobject", Self::JsonObjects),
        ("json", Self::Json),
        ("jsonl", Self::JsonLines),
        ("line", Self::Line),
        ("list", Self::List),
        ("markdown", Self::Markdown),
        ("off", Self::Off),
        ("psql", Self::Psql),
        ("qbox", Self::QuotedBox),
        ("quote", Self::Quote),
        ("split", Self::Split),
        ("table", Self::Table),
        ("tabs", Self::Tabs),
        ("tcl", Self::Tcl),
    ];

    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::NAMES.iter().map(|&(name, _)| name)
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::NAMES
            .iter()
            .find(|(known, _)| known.as_bytes() == name)
            .map(|&(_, mode)| mode)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES
            .iter()
            .find(|&&(_, mode)| mode == self)
            .map_or("www", |&(name, _)| name)
    }

    pub(super) const fn preset(self) -> Preset {
        match self {
            Self::List => Preset::separated("|", Quote::Plain, ""),
            Self::Ascii => Preset::separated("\x1f", Quote::Plain, "").rows_ending("\x1e"),
            Self::Csv => Preset::separated(",", Quote::Csv, "").rows_ending("\r\n"),
            Self::Tabs => Preset::separated("\t", Quote::Csv, ""),
            Self::Quote => Preset::separated(",", Quote::Sql, "NULL"),
            Self::JsonAtoms => Preset::separated(",", Quote::Json, "null"),
            Self::C => Preset {
                blob: BlobQuote::Tcl,
                ..Preset::separated(",", Quote::Tcl, "NULL")
            },
            Self::Tcl => Preset {
                blob: BlobQuote::Tcl,
                ..Preset::separated(" ", Quote::Tcl, "\"\"")
            },
            Self::Html => Preset::records(Notation::Html, Quote::Html, "").titles(true),
            Self::WebPage => Preset::records(Notation::WebPage, Quote::Html, "").titles(true),
            Self::Insert => Preset::records(Notation::Insert, Quote::Sql, "NULL").titles(false),
            Self::Json => Preset::records(Notation::JsonArray, Quote::Json, "null"),
            Self::JsonObjects | Self::JsonLines => {
                Preset::records(Notation::JsonLines, Quote::Json, "null").rows_ending("\n")
            }
            Self::Box => Preset::table(Frame::Box),
            Self::Fit => Preset {
                null: Some("NULL"),
                ..Preset::table(Frame::Box)
            },
            Self::QuotedBox => Preset {
                null: Some("NULL"),
                quote: Quote::Sql,
                ..Preset::table(Frame::Box)
            },
            Self::Column => Preset::table(Frame::None),
            Self::Split => Preset::table(Frame::None).titles(false),
            Self::Markdown => Preset::table(Frame::Markdown),
            Self::Table => Preset::table(Frame::Ascii),
            Self::Psql => Preset {
                border: false,
                ..Preset::table(Frame::Ascii)
            },
            Self::Line => Preset {
                column_separator: Some(": "),
                null: Some(""),
                ..Preset::new(Style::Lines).rows_ending("\n")
            },
            Self::Count | Self::Off => Preset::new(Style::Nothing),
        }
    }
}
