//! The kinds of byte that a text holds, found in one pass so that most text is only copied.

use wide::u8x16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::render) struct ByteClass(u8);

impl ByteClass {
    pub const NOTHING: Self = Self(0);
    pub const NUL: Self = Self(1);
    /// Below a space, NUL included.
    pub const CONTROL: Self = Self(2);
    /// DEL, or part of a character outside ASCII.
    pub const HIGH: Self = Self(4);
    pub const SINGLE_QUOTE: Self = Self(8);
    pub const DOUBLE_QUOTE: Self = Self(16);
    pub const BACKSLASH: Self = Self(32);
    /// A space, or for `among_with_separator` also what parts the fields.
    pub const DIVIDER: Self = Self(64);
    pub const MARKUP: Self = Self(128);

    const OF_BYTE: [u8; 256] = {
        let mut table = [0; 256];
        let mut byte = 0;
        while byte < table.len() {
            table[byte] = match byte as u8 {
                0 => Self::NUL.or(Self::CONTROL),
                1..b' ' => Self::CONTROL,
                0x7f.. => Self::HIGH,
                b'\'' => Self::SINGLE_QUOTE,
                b'"' => Self::DOUBLE_QUOTE,
                b'\\' => Self::BACKSLASH,
                b' ' => Self::DIVIDER,
                b'<' | b'>' | b'&' => Self::MARKUP,
                _ => Self::NOTHING,
            }
            .0;
            byte += 1;
        }
        table
    };

    #[inline]
    pub fn of(text: &[u8]) -> Self {
        Self(
            text.iter()
                .fold(0, |kinds, &byte| kinds | Self::OF_BYTE[usize::from(byte)]),
        )
    }

    /// Like `of`, for a constant few `kinds`, and sixteen bytes at a time. It does not tell NUL
    /// from other controls.
    #[inline(always)]
    pub fn among(text: &[u8], kinds: Self) -> Self {
        Self::among_with_separator(text, kinds, b' ')
    }

    /// `among`, for which `separator` is a divider too.
    #[inline(always)]
    pub fn among_with_separator(text: &[u8], kinds: Self, separator: u8) -> Self {
        let marks = |chunk: [u8; 16]| {
            let (bytes, all) = (u8x16::from_array(chunk), u8x16::splat);
            let is = |byte| bytes.simd_eq(all(byte));
            let mark = |kind: Self, classes: u8x16| classes & all(kind.0 & kinds.0);
            mark(Self::CONTROL, bytes.min(all(0x1f)).simd_eq(bytes))
                | mark(Self::HIGH, bytes.max(all(0x7f)).simd_eq(bytes))
                | mark(Self::SINGLE_QUOTE, is(b'\''))
                | mark(Self::DOUBLE_QUOTE, is(b'"'))
                | mark(Self::BACKSLASH, is(b'\\'))
                | mark(Self::DIVIDER, is(b' ') | is(separator))
        };
        let Some(last) = last_sixteen(text) else {
            return Self::NOTHING;
        };
        let chunks = text.as_chunks().0.iter();
        let found = chunks.fold(marks(last), |found, &chunk| found | marks(chunk));
        let found = u128::from_le_bytes(found.to_array());
        let found = (found >> 64) as u64 | found as u64;
        Self(
            [32, 16, 8]
                .iter()
                .fold(found, |all, bits| all | all >> bits) as u8,
        )
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn any(self, kinds: Self) -> bool {
        self.0 & kinds.0 != 0
    }
}

/// The end of `text`, or if that is shorter all its bytes, some of them twice or more.
#[inline(always)]
fn last_sixteen(text: &[u8]) -> Option<[u8; 16]> {
    if let Some(last) = text.last_chunk() {
        return Some(*last);
    }
    let (first, last) = match text.first_chunk().zip(text.last_chunk()) {
        Some((first, last)) => (u64::from_le_bytes(*first), u64::from_le_bytes(*last)),
        None => {
            let all = spread_over_eight(text)?;
            (all, all)
        }
    };
    Some((u128::from(first) << 64 | u128::from(last)).to_le_bytes())
}

/// The bytes of a `text` that has fewer than eight, with repeats.
#[inline(always)]
fn spread_over_eight(text: &[u8]) -> Option<u64> {
    if let Some((first, last)) = text.first_chunk().zip(text.last_chunk()) {
        let [first, last] = [first, last].map(|four| u64::from(u32::from_le_bytes(*four)));
        return Some(first << 32 | last);
    }
    let (a, b, c) = (*text.first()?, text[text.len() / 2], *text.last()?);
    Some(u64::from_le_bytes([a, b, c, a, b, c, a, b]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wide_scan_finds_what_the_plain_one_does() {
        let kinds = ByteClass(!ByteClass::NUL.or(ByteClass::MARKUP).0);
        for length in [1, 2, 3, 4, 7, 8, 15, 16, 17, 40] {
            for (at, byte) in (0..length).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
                let mut text = vec![b'a'; length];
                text[at] = byte;
                assert_eq!(
                    ByteClass::among(&text, kinds).0,
                    ByteClass::of(&text).0 & kinds.0,
                    "{text:?}"
                );
            }
        }
    }
}
