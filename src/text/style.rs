//! The few styles used on a screen, and whether they are wanted.

/// What a piece of text is, which decides how it is styled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    Faint,
    Strong,
    Keyword,
    Number,
    Text,
    Name,
    Warning,
    Matched,
}

/// Whether styles are written at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Palette {
    Colour,
    Monochrome,
}

impl Palette {
    /// Colour for a screen that can show it, unless `NO_COLOR` asks for none.
    pub fn for_stream(is_screen: bool) -> Palette {
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        if is_screen && !refused && !crate::os::terminal::is_dumb() {
            Palette::Colour
        } else {
            Palette::Monochrome
        }
    }

    pub fn paint(self, style: Style, text: &str) -> String {
        // The eight basic colours follow the user's theme, light or dark.
        let code = match style {
            _ if self == Palette::Monochrome || text.is_empty() => return text.to_owned(),
            Style::Plain => return text.to_owned(),
            Style::Faint => "2",
            Style::Strong => "1",
            Style::Keyword => "1;34",
            Style::Number => "36",
            Style::Text => "32",
            Style::Name => "35",
            Style::Warning => "33",
            Style::Matched => "7",
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }
}
