//! Parses a decimal to exactly the value that SQLite would give it, without needing a connection.

use super::Cell;

/// Up to this many digits, Rust and SQLite read a decimal as the same double.
const MOST_REAL_DIGITS: usize = 18;
/// More may overflow a `u64`.
const MOST_INTEGER_DIGITS: usize = 19;
/// Each is exact, as is every integer below the last.
const POWERS_OF_TEN: [f64; 16] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
];

/// Such as `12`, `-0.5` or `1.5e+10`.
pub(crate) struct Numeral {
    pub length: usize,
    /// An integer, or a decimal of up to 15 digits with no exponent.
    pub is_short: bool,
    /// `None` for a REAL so long or so small that only SQLite can tell which it is.
    pub value: Option<Cell>,
}

/// The numeral that `text` starts with, unless it is an integer of too many digits.
#[inline(always)]
pub(crate) fn leading_numeral(text: &[u8]) -> Option<Numeral> {
    let sign = usize::from(text.first() == Some(&b'-'));
    let mut digits = 0;
    let point = take_digits(text, sign, &mut digits)?;
    let end = match text.get(point) {
        Some(b'.') => take_digits(text, point + 1, &mut digits).unwrap_or(point),
        _ => point,
    };
    let length = end + exponent_length(&text[end..]);
    let is_short = length == point || length == end && end - sign <= POWERS_OF_TEN.len();
    let value = if length == point {
        Some(integer(digits, sign == 1).filter(|_| point - sign <= MOST_INTEGER_DIGITS)?)
    } else if is_short {
        // Both operands are exact, so the quotient is correctly rounded.
        let size = digits as i64 as f64 / POWERS_OF_TEN[end - point - 1];
        Some(Cell::Real(if sign == 1 { -size } else { size }))
    } else {
        long_real(&text[..length], &text[sign..end])
    };
    Some(Numeral {
        length,
        is_short,
        value,
    })
}

/// Adds the digits from `start` on to `digits`, and returns where they end, if there are any.
#[inline(always)]
fn take_digits(text: &[u8], start: usize, digits: &mut u64) -> Option<usize> {
    let mut end = start;
    while let Some(digit @ 0..10) = text.get(end).map(|byte| byte.wrapping_sub(b'0')) {
        *digits = digits.wrapping_mul(10).wrapping_add(digit.into());
        end += 1;
    }
    (end > start).then_some(end)
}

#[inline(always)]
fn exponent_length(text: &[u8]) -> usize {
    let start = match text {
        [b'e' | b'E', b'+' | b'-', ..] => 2,
        [b'e' | b'E', ..] => 1,
        _ => return 0,
    };
    take_digits(text, start, &mut 0)
        .filter(|end| end - start <= 3)
        .unwrap_or(0)
}

fn integer(size: u64, is_negative: bool) -> Option<Cell> {
    let number = match is_negative {
        true => 0i64.checked_sub_unsigned(size),
        false => i64::try_from(size).ok(),
    };
    number.map(Cell::Integer)
}

fn long_real(numeral: &[u8], mantissa: &[u8]) -> Option<Cell> {
    let zeros = mantissa
        .iter()
        .take_while(|byte| matches!(byte, b'0' | b'.'));
    let significant = &mantissa[zeros.count()..];
    if significant.len() - usize::from(significant.contains(&b'.')) > MOST_REAL_DIGITS {
        return None;
    }
    let number: f64 = str::from_utf8(numeral).ok()?.parse().ok()?;
    (number.is_normal() || significant.is_empty()).then_some(Cell::Real(number))
}
