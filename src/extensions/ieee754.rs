//! Functions on the bits of doubles: the `ieee754` family, `dtostr` and `strtod`.

use crate::engine::extend::{Argument, Invocation, Outcome, Reply, parse_c_double};
use crate::rows::Value;

const FRACTION_BITS: u32 = 52;
const HIDDEN_BIT: i64 = 1 << FRACTION_BITS;
const EXPONENT_BIAS: i64 = 1075;
const INFINITE_EXPONENT: i64 = 0x7ff;
const ZERO: (i64, i64) = (0, -EXPONENT_BIAS);
/// A pair that `compose` turns back into negative zero.
const NEGATIVE_ZERO: (i64, i64) = (-1, -3071);
const DEFAULT_DECIMALS: i32 = 26;
const MAX_DECIMALS: i32 = 350;

/// The mantissa and the exponent of two, with the mantissa as small as a whole number allows.
pub(super) fn decompose(value: f64) -> (i64, i64) {
    if value == 0.0 {
        let is_negative = value.is_sign_negative();
        return if is_negative { NEGATIVE_ZERO } else { ZERO };
    }
    let sign = if value < 0.0 { -1 } else { 1 };
    let bits = if value < 0.0 { -value } else { value }.to_bits() as i64;
    let (exponent, fraction) = (bits >> FRACTION_BITS, bits & (HIDDEN_BIT - 1));
    let mantissa = if exponent == 0 {
        fraction << 1
    } else {
        fraction | HIDDEN_BIT
    };
    let shift = i64::from(mantissa.trailing_zeros())
        .min(EXPONENT_BIAS - exponent)
        .max(0);
    (sign * (mantissa >> shift), exponent + shift - EXPONENT_BIAS)
}

/// `mantissa` times two to the power of `exponent`, rounded towards zero.
fn compose(mantissa: i64, exponent: i64) -> Option<f64> {
    let magnitude = mantissa.checked_abs()?;
    if magnitude == 0 {
        return Some(0.0);
    }
    let excess = i64::from(magnitude.ilog2()) - i64::from(FRACTION_BITS);
    let normal = if excess > 0 {
        magnitude >> excess
    } else {
        magnitude << -excess
    };
    let bits = match exponent.saturating_add(excess + EXPONENT_BIAS) {
        ..-62 => 0,
        biased @ ..=0 => normal >> (1 - biased),
        biased => biased.min(INFINITE_EXPONENT) << FRACTION_BITS | normal & (HIDDEN_BIT - 1),
    };
    Some(f64::from_bits(bits as u64).copysign(mantissa as f64))
}

fn double_in_blob(argument: &Argument) -> Option<f64> {
    match argument.value() {
        Value::Blob(bytes) => bytes.try_into().ok().map(f64::from_be_bytes),
        _ => None,
    }
}

fn parts(call: &Invocation) -> (i64, i64) {
    decompose(double_in_blob(call.arg(0)).unwrap_or_else(|| call.arg(0).real()))
}

pub(super) fn convert(call: &Invocation) -> Outcome {
    Ok(match call.get(1) {
        Some(exponent) => {
            compose(call.arg(0).integer(), exponent.integer()).map_or(Reply::Null, Reply::Real)
        }
        None => {
            let (mantissa, exponent) = parts(call);
            Reply::text(format!("ieee754({mantissa},{exponent})"))
        }
    })
}

pub(super) fn mantissa(call: &Invocation) -> Outcome {
    Ok(Reply::Integer(parts(call).0))
}

pub(super) fn exponent(call: &Invocation) -> Outcome {
    Ok(Reply::Integer(parts(call).1))
}

pub(super) fn from_blob(call: &Invocation) -> Outcome {
    Ok(double_in_blob(call.arg(0)).map_or(Reply::Null, Reply::Real))
}

pub(super) fn to_blob(call: &Invocation) -> Outcome {
    Ok(match call.arg(0).value() {
        Value::Integer(_) | Value::Real(_) => Reply::blob(call.arg(0).real().to_be_bytes()),
        _ => Reply::Null,
    })
}

pub(super) fn from_int(call: &Invocation) -> Outcome {
    Ok(match call.arg(0).value() {
        Value::Integer(bits) => Reply::Real(f64::from_bits(bits as u64)),
        _ => Reply::Null,
    })
}

pub(super) fn to_int(call: &Invocation) -> Outcome {
    Ok(match call.arg(0).value() {
        Value::Real(value) => Reply::Integer(value.to_bits() as i64),
        _ => Reply::Null,
    })
}

pub(super) fn increment(call: &Invocation) -> Outcome {
    let (bits, steps) = (call.arg(0).real().to_bits(), call.arg(1).integer());
    Ok(Reply::Real(f64::from_bits(bits.wrapping_add_signed(steps))))
}

/// `dtostr(X, N)`: C's `%+.Ne`, which is exact where SQLite's own formatting is not.
pub(super) fn to_exact_text(call: &Invocation) -> Outcome {
    let decimals = call.get(1).map_or(DEFAULT_DECIMALS, Argument::int32);
    let decimals = decimals.clamp(1, MAX_DECIMALS);
    let text = format!("{:+.*e}", decimals as usize, call.arg(0).real());
    let exponent = text
        .split_once('e')
        .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
    Ok(Reply::text(match exponent {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => text,
    }))
}

pub(super) fn from_text(call: &Invocation) -> Outcome {
    let number = call.arg(0).text().map(parse_c_double);
    Ok(number.map_or(Reply::Null, Reply::Real))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_double_survives_being_taken_apart() {
        let mut random = fastrand::Rng::with_seed(754);
        let edges = [
            0.0,
            -0.0,
            5e-324,
            f64::MIN_POSITIVE,
            f64::MAX,
            f64::NEG_INFINITY,
        ];
        let generated = (0..20_000).map(|_| f64::from_bits(random.u64(..) >> random.u32(..20)));
        for value in generated.chain(edges).filter(|value| !value.is_nan()) {
            let (mantissa, exponent) = decompose(value);
            assert_eq!(
                compose(mantissa, exponent).map(f64::to_bits),
                Some(value.to_bits())
            );
        }
    }
}
