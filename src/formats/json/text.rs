//! Finds where JSON values begin and end. serde_json checks that they are valid.

/// The length of the value that `text` starts with, or `None` if `text` ends inside it.
pub(crate) fn value_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (0_usize, 0);
    loop {
        match *text.get(at)? {
            b'"' => at += string_length(&text[at..])? - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth > 0 => depth -= 1,
            _ if depth == 0 => {
                let is_end = |byte: &u8| byte.is_ascii_whitespace() || b",:]}".contains(byte);
                return text[1..].iter().position(is_end).map(|length| length + 1);
            }
            _ => {}
        }
        at += 1;
        if depth == 0 {
            return Some(at);
        }
    }
}

fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', text.get(at..)?)?;
        if text[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// The elements of a valid array, or the keys and values of a valid object in turn.
pub(crate) fn parts(container: &str) -> impl Iterator<Item = &str> {
    let mut rest = &container[1..];
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        let length = value_length(rest.as_bytes()).filter(|_| !rest.starts_with([']', '}']))?;
        let part;
        (part, rest) = rest.split_at(length);
        Some(part)
    })
}

/// The keys, still quoted, and values of a valid object.
pub(crate) fn members(object: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut parts = parts(object);
    std::iter::from_fn(move || parts.next().zip(parts.next()))
}

/// Appends a valid value without the space between its tokens.
pub(crate) fn write_compact(mut value: &[u8], out: &mut Vec<u8>) {
    while let Some(&byte) = value.first() {
        let length = if byte == b'"' {
            string_length(value).unwrap_or(value.len())
        } else {
            1
        };
        if !byte.is_ascii_whitespace() {
            out.extend_from_slice(&value[..length]);
        }
        value = &value[length..];
    }
}

pub(crate) fn line_length(text: &[u8]) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', text)
}

/// `text` with JSON in place of the `NaN` and `Infinity` that Python and JavaScript programs write.
pub(crate) fn without_nonfinite(mut text: &[u8]) -> Vec<u8> {
    let mut mended = Vec::with_capacity(text.len());
    while let Some(&byte) = text.first() {
        let (length, instead) = match byte {
            b'"' => (string_length(text).unwrap_or(text.len()), None),
            b'N' if text.starts_with(b"NaN") => (3, Some("null")),
            b'I' if text.starts_with(b"Infinity") => (8, Some("9e999")),
            _ => (1, None),
        };
        mended.extend_from_slice(instead.map_or(&text[..length], str::as_bytes));
        text = &text[length..];
    }
    mended
}
