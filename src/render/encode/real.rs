//! REAL values as SQLite prints them, `%!.17g`, which is not the shortest text that round-trips.
//!
//! SQLite takes 18 or 19 digits. If the first 16 end in a run of nines or zeros, and the number without
//! that run is the same double, it prints the short one; otherwise it rounds to 17. This does the
//! same in integers for numbers of everyday size, and leaves the rest to SQLite.

use std::ops::Range;

use crate::engine::text::{USUAL_DIGITS, engine_real};
use crate::fast_path::FastPath;

/// Numbers that print without an exponent, and whose digits can be had in a `u128`.
const EVERYDAY: Range<f64> = 1e-4..1e15;

const POWERS_OF_TEN: [u128; 23] = {
    let mut powers = [1; 23];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// Every one of these is exact.
const REAL_POWERS_OF_TEN: [f64; 23] = {
    let mut powers = [1.0; 23];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10.0;
        index += 1;
    }
    powers
};

/// `digits` divided by ten to the power of `scale`.
#[derive(Clone, Copy)]
struct Decimal {
    digits: u64,
    scale: usize,
}

/// Appends `number` as SQLite would: `49.47`, `100.0`, `1.0e+17`, `Inf`.
pub(crate) fn real_text(out: &mut Vec<u8>, number: f64) {
    if number == 0.0 {
        return out.extend_from_slice(b"0.0");
    }
    let Some(decimal) = everyday_digits(number.abs()) else {
        return engine_real(out, number, USUAL_DIGITS);
    };
    if number < 0.0 {
        out.push(b'-');
    }
    FastPath::Real.count(1);
    decimal.write(out);
}

/// Like `real_text`, but an infinity is a number that SQL and JSON readers accept.
pub(super) fn real_literal(out: &mut Vec<u8>, number: f64) {
    match number {
        f64::INFINITY => out.extend_from_slice(b"9.0e+999"),
        f64::NEG_INFINITY => out.extend_from_slice(b"-9.0e+999"),
        _ => real_text(out, number),
    }
}

#[inline]
fn everyday_digits(number: f64) -> Option<Decimal> {
    if !EVERYDAY.contains(&number) {
        return None;
    }
    let Decimal { digits, scale } = long_digits(number)?;
    let (eighteen, scale) = match u128::from(digits) < POWERS_OF_TEN[18] {
        true => (digits, scale),
        false => (digits / 10, scale - 1),
    };
    let ends_in_nines = eighteen / 100 % 100 == 99;
    let ends_in_zeros = (eighteen / 100).is_multiple_of(1000);
    if ends_in_nines || ends_in_zeros {
        let short = eighteen / 10_000 + u64::from(ends_in_nines);
        // Only the very largest numbers have fewer than four digits after the point.
        let scale = scale.checked_sub(4)?;
        if short as f64 / REAL_POWERS_OF_TEN[scale] == number {
            return Some(Decimal {
                digits: short,
                scale,
            });
        }
    }
    Some(Decimal {
        digits: (eighteen + 5) / 10,
        scale: scale - 1,
    })
}

/// Rounds to 18 or 19 significant digits, as the binary exponent decides. `None` when so near a
/// tie that SQLite's own arithmetic, which is not exact, might round the other way.
fn long_digits(number: f64) -> Option<Decimal> {
    let bits = number.to_bits();
    let mantissa = u128::from(bits & ((1 << 52) - 1) | (1 << 52));
    let exponent = (bits >> 52) as i32 - 1023;
    let shift = (52 - exponent) as u32;
    // 1233 / 4096 is log10(2). The estimate is the true magnitude or one less.
    let scale = (17 - ((exponent * 1233) >> 12)) as usize;
    let scaled = mantissa * POWERS_OF_TEN[scale];
    let fraction = (scaled << (128 - shift) >> 112) as u16;
    let digits = (scaled >> shift) as u64 + u64::from(fraction >> 15);
    (fraction.abs_diff(1 << 15) > 16).then_some(Decimal { digits, scale })
}

impl Decimal {
    #[inline]
    fn write(self, out: &mut Vec<u8>) {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.digits).as_bytes();
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(self.scale));
        out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
        out.push(b'.');
        out.resize(out.len() + self.scale - fraction.len(), b'0');
        let last = fraction.iter().rposition(|&digit| digit != b'0');
        out.extend_from_slice(last.map_or(b"0", |last| &fraction[..=last]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_agrees(number: f64) {
        let (mut ours, mut engines) = (Vec::new(), Vec::new());
        real_text(&mut ours, number);
        engine_real(&mut engines, number, USUAL_DIGITS);
        assert!(
            ours == engines,
            "{number:e}: {:?}",
            [ours, engines].map(String::from_utf8)
        );
    }

    fn assert_agreement_on_random_numbers(rounds: usize) {
        let mut random = fastrand::Rng::with_seed(17);
        for _ in 0..rounds {
            let magnitude = 10f64.powi(random.i32(-6..18));
            let bound = POWERS_OF_TEN[random.usize(1..18)] as u64;
            let short = random.u64(..bound) as f64;
            let decimal = short / REAL_POWERS_OF_TEN[random.usize(..20)];
            assert_agrees(random.f64() * magnitude);
            assert_agrees(-decimal);
            assert_agrees(decimal.next_up());
            assert_agrees(decimal.next_down());
            assert_agrees(short / f64::from(1 << random.u32(..30)));
        }
    }

    #[test]
    fn agrees_with_the_engine_at_the_edges() {
        let powers = (-8..20).map(|power| 10f64.powi(power));
        for number in powers.chain((-20..60).map(|power| 2f64.powi(power))) {
            [number.next_down(), number, number.next_up()]
                .into_iter()
                .for_each(assert_agrees);
        }
        [0.0, -0.0, f64::MAX, f64::MIN_POSITIVE, f64::INFINITY]
            .into_iter()
            .for_each(assert_agrees);
    }

    #[test]
    fn agrees_with_the_engine() {
        assert_agreement_on_random_numbers(40_000);
    }

    #[test]
    #[ignore = "slow: run it with --release after changing the formatter or the engine"]
    fn agrees_with_the_engine_on_fifty_million_numbers() {
        assert_agreement_on_random_numbers(10_000_000);
    }
}
