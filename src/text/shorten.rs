//! Cuts, wraps and pads UTF-8 text by display width, for litesh's own displays.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// The longest start of `text` within `width` cells.
fn start_within(text: &str, width: usize) -> &str {
    // No character takes more cells than bytes.
    if text.len() <= width {
        return text;
    }
    let mut used = 0;
    for (offset, grapheme) in text.grapheme_indices(true) {
        used += grapheme.width();
        if used > width {
            return &text[..offset];
        }
    }
    text
}

fn with_ellipsis(text: &str, width: usize) -> String {
    format!("{}…", start_within(text, width.saturating_sub(1)))
}

/// `text`, ending in an ellipsis if it is wider than `width`.
pub(crate) fn shortened(text: &str, width: usize) -> String {
    if start_within(text, width).len() == text.len() {
        text.to_owned()
    } else {
        with_ellipsis(text, width)
    }
}

/// `text` in exactly `width` cells.
pub(crate) fn padded(text: &str, width: usize) -> String {
    let text = shortened(text, width);
    let spaces = " ".repeat(width.saturating_sub(text.width()));
    text + &spaces
}

/// Text laid out in a box.
pub(crate) struct Wrapped {
    pub text: String,
    pub is_cut: bool,
}

/// Breaks `text` into at most `most_lines` lines of `width` cells, after a space where there is one.
pub(crate) fn wrap(text: &str, width: usize, most_lines: usize) -> Wrapped {
    let mut wrapped = String::new();
    let mut rest = text;
    let mut lines = text.split('\n');
    let mut line = lines.next().unwrap_or_default();
    for number in 1.. {
        let piece = first_piece(line, width);
        if piece.len() == rest.len() {
            break;
        }
        if number >= most_lines {
            wrapped.push_str(&with_ellipsis(line, width));
            return Wrapped {
                text: wrapped,
                is_cut: true,
            };
        }
        wrapped.push_str(piece);
        wrapped.push('\n');
        (line, rest) = (&line[piece.len()..], &rest[piece.len()..]);
        if line.is_empty() {
            line = lines.next().unwrap_or_default();
            rest = rest.strip_prefix('\n').unwrap_or(rest);
        }
    }
    wrapped.push_str(rest);
    Wrapped {
        text: wrapped,
        is_cut: false,
    }
}

fn first_piece(line: &str, width: usize) -> &str {
    let fitting = start_within(line, width);
    if fitting.len() == line.len() {
        return line;
    }
    match fitting.rfind(' ') {
        Some(space) if space >= fitting.len() / 2 => &line[..=space],
        _ if fitting.is_empty() => line.graphemes(true).next().unwrap_or(line),
        _ => fitting,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_are_never_split() {
        assert_eq!(shortened("日本語です", 6), "日本…");
        assert_eq!(padded("日本語です", 6), "日本… ");
        assert_eq!(shortened("日本語", 6), "日本語");
    }

    #[test]
    fn wrapping_prefers_spaces_and_marks_a_cut() {
        assert_eq!(wrap("one two three", 9, 5).text, "one two \nthree");
        assert_eq!(wrap("a\n\nb\n", 9, 5).text, "a\n\nb\n");
        let cut = wrap("a\nb\nc", 9, 2);
        assert_eq!((cut.text.as_str(), cut.is_cut), ("a\nb…", true));
    }

    #[test]
    fn wrapping_loses_nothing_and_keeps_to_the_width() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let pieces = ["a", "bc", " ", "\n", "語", "👍🏽", "e\u{301}"];
            let text: String = (0..random.usize(..40))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let width = random.usize(2..12);
            let wrapped = wrap(&text, width, usize::MAX).text;
            assert_eq!(wrapped.replace('\n', ""), text.replace('\n', ""));
            assert!(
                wrapped.lines().all(|line| line.width() <= width),
                "{wrapped:?}"
            );
        }
    }
}
