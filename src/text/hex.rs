//! Hexadecimal digits.

/// A byte as two lower-case hexadecimal digits.
pub(crate) fn hex_pair(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)])
}

pub(crate) fn hex(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend(bytes.iter().flat_map(|&byte| hex_pair(byte)));
}

pub(crate) fn hex_text(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|&byte| hex_pair(byte));
    digits.map(char::from).collect()
}
