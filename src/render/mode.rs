//! The output modes. Each is a style and a preset for the options in a `Spec`.

use super::records::Notation;
use super::{BlobQuote, Quote};

/// `Variant "name" => preset;`
macro_rules! modes {
    ($($mode:ident $name:literal => $preset:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Mode {
            $($mode),*
        }

        impl Mode {
            const ALL: &[Self] = &[$(Self::$mode),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$mode => $name),*
                }
            }

            pub(super) const fn preset(self) -> Preset {
                match self {
                    $(Self::$mode => $preset),*
                }
            }
        }
    };
}

modes! {
    Ascii "ascii" => Preset::separated("\x1f", Quote::Plain, "").rows_ending("\x1e");
    Box "box" => Preset::table(Frame::Box);
    C "c" => Preset { blob: BlobQuote::Tcl, ..Preset::separated(",", Quote::Tcl, "NULL") };
    Column "column" => Preset::table(Frame::None);
    Count "count" => Preset::new(Style::Nothing);
    Csv "csv" => Preset::separated(",", Quote::Csv, "").rows_ending("\r\n");
    Fit "fit" => Preset::table(Frame::Box).null("NULL");
    Html "html" => Preset::records(Notation::Html, Quote::Html, "").titles(true);
    Insert "insert" => Preset::records(Notation::Insert, Quote::Sql, "NULL").titles(false);
    JsonAtoms "jatom" => Preset::separated(",", Quote::Json, "null");
    JsonObjects "jobject" => Self::JsonLines.preset();
    Json "json" => Preset::records(Notation::JsonArray, Quote::Json, "null");
    JsonLines "jsonl" => Preset::records(Notation::JsonLines, Quote::Json, "null").rows_ending("\n");
    Line "line" => Preset::new(Style::Lines).between(": ").rows_ending("\n").null("");
    List "list" => Preset::separated("|", Quote::Plain, "");
    Markdown "markdown" => Preset::table(Frame::Markdown);
    Off "off" => Preset::new(Style::Nothing);
    Psql "psql" => Preset { border: false, ..Preset::table(Frame::Ascii) };
    QuotedBox "qbox" => Preset { quote: Quote::Sql, ..Preset::table(Frame::Box).null("NULL") };
    Quote "quote" => Preset::separated(",", Quote::Sql, "NULL");
    Split "split" => Preset::table(Frame::None).titles(false);
    Table "table" => Preset::table(Frame::Ascii);
    Tabs "tabs" => Preset::separated("\t", Quote::Csv, "");
    Tcl "tcl" => Preset { blob: BlobQuote::Tcl, ..Preset::separated(" ", Quote::Tcl, "\"\"") };
    // What `.www` switches to. It cannot be chosen by name.
    WebPage "www" => Preset::records(Notation::WebPage, Quote::Html, "").titles(true);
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
            quote,
            title_quote: quote,
            ..Self::new(Style::Records(notation)).null(null)
        }
    }

    const fn separated(column: &'static str, quote: Quote, null: &'static str) -> Self {
        let preset = Self::records(Notation::Separated, quote, null);
        preset.between(column).rows_ending("\n").titles(false)
    }

    const fn table(frame: Frame) -> Self {
        Self::new(Style::Table(frame)).titles(true).null("")
    }

    const fn null(mut self, text: &'static str) -> Self {
        self.null = Some(text);
        self
    }

    const fn between(mut self, separator: &'static str) -> Self {
        self.column_separator = Some(separator);
        self
    }

    const fn titles(mut self, shown: bool) -> Self {
        self.titles = Some(shown);
        self
    }

    const fn rows_ending(mut self, separator: &'static str) -> Self {
        self.row_separator = Some(separator);
        self
    }
}

impl Mode {
    pub fn named(name: &[u8]) -> Option<Self> {
        Self::chosen_by_name().find(|mode| mode.name().as_bytes() == name)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::chosen_by_name().map(Self::name)
    }

    fn chosen_by_name() -> impl Iterator<Item = Self> {
        let all = Self::ALL.iter().copied();
        all.filter(|&mode| mode != Self::WebPage)
    }

    /// The names by kind, as lines of help.
    pub fn overview() -> String {
        let kind = |mode: Self| match (mode.preset().style, mode.preset().quote) {
            (Style::Table(_), _) => "Tables:",
            (_, Quote::Json) => "JSON:",
            (Style::Records(_), _) => "Data:",
            _ => "Others:",
        };
        let lines = ["Tables:", "Data:", "JSON:", "Others:"].map(|heading| {
            let modes = Self::chosen_by_name().filter(|&mode| kind(mode) == heading);
            let names: Vec<_> = modes.map(Self::name).collect();
            format!("{heading:<8} {}\n", names.join(" "))
        });
        lines.concat()
    }
}
