//! Indents JSON without changing its numbers, its escapes or the order of its keys.

/// Deeper levels share one indent, so that the text grows no faster than the document.
const DEEPEST_INDENT: usize = 16;

/// `text` over several lines, if it is a JSON object or array.
pub(super) fn indented(text: &[u8]) -> Option<String> {
    let text = std::str::from_utf8(text).ok()?.trim_ascii();
    if !text.starts_with(['{', '[']) {
        return None;
    }
    serde_json::from_str::<&serde_json::value::RawValue>(text).ok()?;

    let mut out = String::new();
    let mut depth = 0;
    let mut rest = text;
    while let Some(token) = first_token(rest) {
        rest = rest[token.len()..].trim_ascii_start();
        let closes = matches!(token, "}" | "]");
        if closes {
            depth -= 1;
        }
        let after_opening = out.ends_with(['{', '[']);
        if closes != after_opening || out.ends_with(',') {
            out.push('\n');
            out.push_str(&"  ".repeat(depth.min(DEEPEST_INDENT)));
        }
        out.push_str(token);
        match token {
            "{" | "[" => depth += 1,
            ":" => out.push(' '),
            _ => {}
        }
    }
    Some(out)
}

/// A whole string, or else one character.
fn first_token(json: &str) -> Option<&str> {
    let mut characters = json.char_indices();
    let (_, first) = characters.next()?;
    if first != '"' {
        return json.get(..first.len_utf8());
    }
    loop {
        match characters.next()? {
            (end, '"') => return json.get(..=end),
            (_, '\\') => drop(characters.next()),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_white_space_changes() {
        let json = br#"{"b":[1.50, {}],"a":"x,\"{","b":[ ]}"#;
        let expected =
            "{\n  \"b\": [\n    1.50,\n    {}\n  ],\n  \"a\": \"x,\\\"{\",\n  \"b\": []\n}";
        assert_eq!(indented(json).as_deref(), Some(expected));
    }

    #[test]
    fn other_text_is_left_alone() {
        for text in ["12", "[draft] notes", "{\"a\":1", "\"text\"", ""] {
            assert_eq!(indented(text.as_bytes()), None, "{text}");
        }
    }
}
