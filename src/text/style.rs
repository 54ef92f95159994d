//! The few styles used on a screen, and whether they are wanted.

use crossterm::style::Stylize;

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
        if self == Palette::Monochrome || text.is_empty() {
            return text.to_owned();
        }
        // The eight basic colours follow the user's theme, light or dark.
        let styled = match style {
            Style::Plain => text.stylize(),
            Style::Faint => text.dim(),
            Style::Strong => text.bold(),
            Style::Keyword => text.bold().dark_blue(),
            Style::Number => text.dark_cyan(),
            Style::Text => text.dark_green(),
            Style::Name => text.dark_magenta(),
            Style::Warning => text.dark_yellow(),
            Style::Matched => text.reverse(),
        };
        styled.to_string()
    }
}
