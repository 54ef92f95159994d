//! Putting names and text into SQL, and taking them out.

/// Appends `text` between two `quote` bytes, doubling those inside it.
pub(crate) fn write_quoted(out: &mut Vec<u8>, text: &[u8], quote: u8) {
    out.push(quote);
    let mut start = 0;
    for at in memchr::memchr_iter(quote, text) {
        out.extend_from_slice(&text[start..=at]);
        start = at;
    }
    out.extend_from_slice(&text[start..]);
    out.push(quote);
}

/// `"name"`, always quoted.
pub(crate) fn quote_name(name: impl AsRef<[u8]>) -> Vec<u8> {
    quoted(name.as_ref(), b'"')
}

/// `'text'`, as a string literal.
pub(crate) fn quote_text(text: impl AsRef<[u8]>) -> Vec<u8> {
    quoted(text.as_ref(), b'\'')
}

fn quoted(text: &[u8], quote: u8) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len() + 2);
    write_quoted(&mut out, text, quote);
    out
}

/// The name or text that a token stands for. The closing quote may be missing.
pub(crate) fn unquote(token: &[u8]) -> Vec<u8> {
    match token {
        [b'[', inner @ ..] => inner.strip_suffix(b"]").unwrap_or(inner).to_vec(),
        [quote @ (b'"' | b'\'' | b'`'), inner @ ..] => {
            let mut text = Vec::with_capacity(inner.len());
            let mut bytes = inner.iter();
            while let Some(byte) = bytes.next() {
                if byte == quote && bytes.next().is_none() {
                    break;
                }
                text.push(*byte);
            }
            text
        }
        bare => bare.to_vec(),
    }
}

/// Joins pieces of SQL, each anything that is `AsRef<[u8]>`. Names need not be UTF-8, so
/// `format!` will not do: `sql!("SELECT * FROM ", quote_name(table))`.
macro_rules! sql {
    ($($piece:expr),+ $(,)?) => {
        [$(AsRef::<[u8]>::as_ref(&$piece)),+].concat()
    };
}
pub(crate) use sql;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_round_trips() {
        for text in ["", "a", "\"", "a\"\"b'", "''"] {
            assert_eq!(unquote(&quote_name(text)), text.as_bytes());
            assert_eq!(unquote(&quote_text(text)), text.as_bytes());
        }
    }
}
