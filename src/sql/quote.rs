//! Putting names and text into SQL, and taking them out.

use wide::u8x16;

/// Appends `text` between two `quote` bytes, doubling those inside it.
pub(crate) fn write_quoted(out: &mut Vec<u8>, text: &[u8], quote: u8) {
    out.push(quote);
    write_escaped(out, text, [quote; 2], quote);
    out.push(quote);
}

/// Appends `text` with `escape` before each `special` byte.
#[inline]
pub(crate) fn write_escaped(out: &mut Vec<u8>, mut text: &[u8], special: [u8; 2], escape: u8) {
    // Prose has too many quotes for a call of `memchr` and one of `memcpy` to pay for each.
    while let Some(chunk) = text.first_chunk::<16>() {
        let [one, other] =
            special.map(|byte| u8x16::from_array(*chunk).simd_eq(u8x16::splat(byte)));
        out.extend_from_slice(chunk);
        let found = (one | other).to_bitmask();
        if found == 0 {
            text = &text[chunk.len()..];
            continue;
        }
        let at = found.trailing_zeros() as usize;
        out.truncate(out.len() - chunk.len() + at);
        out.extend_from_slice(&[escape, text[at]]);
        text = &text[at + 1..];
    }
    let mut start = 0;
    for at in (0..text.len()).filter(|&at| special.contains(&text[at])) {
        out.extend_from_slice(&text[start..at]);
        out.push(escape);
        start = at;
    }
    out.extend_from_slice(&text[start..]);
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
    fn escaping_in_chunks_is_escaping_byte_by_byte() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let rarity = random.usize(2..30);
            let byte = |_| *b"\"\\".get(random.usize(..rarity)).unwrap_or(&b'a');
            let text: Vec<u8> = (0..70).map(byte).collect();
            let text = &text[random.usize(..=70)..];
            let escaped = |&byte: &u8| {
                if byte == b'a' {
                    vec![byte]
                } else {
                    vec![b'!', byte]
                }
            };
            let mut out = b"kept".to_vec();
            write_escaped(&mut out, text, *b"\"\\", b'!');
            assert_eq!(
                out,
                sql!("kept", text.iter().flat_map(escaped).collect::<Vec<_>>())
            );
        }
    }

    #[test]
    fn quoting_round_trips() {
        for text in ["", "a", "\"", "a\"\"b'", "''"] {
            assert_eq!(unquote(&quote_name(text)), text.as_bytes());
            assert_eq!(unquote(&quote_text(text)), text.as_bytes());
        }
    }
}
