//! Decimal digits, eight at a time. Copies of a fixed length make these faster than `itoa`.

pub(super) const EIGHT_DIGITS: u64 = 100_000_000;
/// Added to `eight_digits`, it makes them ASCII.
pub(super) const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The digits of `number`, which is below `EIGHT_DIGITS`, one to a byte and the first lowest.
#[inline(always)]
pub(super) fn eight_digits(number: u64) -> u64 {
    // Each step halves every lane at once. A multiplication and a shift stand for the division.
    let high = number / 10_000;
    let fours = high | (number - high * 10_000) << 32;
    let high = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = high | (fours - high * 100) << 16;
    let high = ((twos * 103) >> 10) & 0xf_000f_000f_000f;
    high | (twos - high * 10) << 8
}

/// Appends the first `length` of `bytes`.
#[inline(always)]
pub(super) fn append_start<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N], length: usize) {
    let end = out.len() + length;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

#[inline(always)]
pub(crate) fn integer_text(out: &mut Vec<u8>, number: i64) {
    match u64::try_from(number) {
        Ok(short @ ..EIGHT_DIGITS) => {
            let digits = eight_digits(short);
            let leading_zeros = (digits | 1 << 56).trailing_zeros() / 8;
            let text = (digits | ZEROS) >> (8 * leading_zeros);
            append_start(out, &text.to_le_bytes(), 8 - leading_zeros as usize);
        }
        _ => long_integer_text(out, number),
    }
}

fn long_integer_text(out: &mut Vec<u8>, number: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_print_as_rust_prints_them() {
        let mut random = fastrand::Rng::with_seed(8);
        let edges = (0..19).flat_map(|power| [-1, 0, 1].map(|step| 10i64.pow(power) + step));
        let every_lane = (0..10_000).map(|four| four * 10_001);
        let others = (0..20_000).map(|_| random.i64(..) >> random.u32(..64));
        for number in edges.chain(every_lane).chain(others) {
            let mut text = b"x".to_vec();
            integer_text(&mut text, number);
            assert_eq!(text, format!("x{number}").as_bytes());
        }
    }
}
