//! Exact decimal numbers.
//!
//! They are kept as plain digits, because values arrive and leave as text: converting millions of
//! digits to binary and back would take quadratic time that nothing could interrupt.

use std::cmp::Ordering;

use num_bigint::BigUint;

use crate::error::Failed;
use crate::guard::Guard;

/// Further digits of an exponent are ignored once it has reached this.
const EXPONENT_CEILING: usize = 1_000_000;
const LIMB_DIGITS: usize = 9;
const LIMB_BASE: u64 = 1_000_000_000;

#[derive(Clone, Default)]
pub(super) struct Decimal {
    negative: bool,
    /// Values 0 to 9, most significant first; never fewer than `scale`.
    digits: Vec<u8>,
    /// How many of the digits follow the point.
    scale: usize,
}

impl Decimal {
    fn new(negative: bool, digits: Vec<u8>, scale: usize) -> Self {
        let number = Self {
            negative,
            digits,
            scale,
        };
        number.normalized()
    }

    /// Reads any text as a number, ignoring the characters that have no place in one.
    pub(super) fn parse(text: &[u8]) -> Self {
        let (negative, text) = split_sign(text.trim_ascii_start());
        let end = text.iter().position(|byte| matches!(byte, b'e' | b'E'));
        let mantissa = &text[..end.unwrap_or(text.len())];
        let digits: Vec<u8> = digit_values(mantissa).collect();
        let point = mantissa.iter().rposition(|&byte| byte == b'.');
        let mut number = Self {
            negative: negative && digits.iter().any(|&digit| digit != 0),
            digits,
            scale: point.map_or(0, |point| digit_values(&mantissa[point..]).count()),
        };
        if let Some(end) = end {
            number.apply_exponent(&text[end + 1..]);
        }
        number.normalized()
    }

    /// The exact value of a finite double.
    pub(super) fn from_double(value: f64) -> Option<Self> {
        if !value.is_finite() {
            return None;
        }
        let (mantissa, exponent) = crate::extensions::ieee754::decompose(value.abs());
        if mantissa == 0 {
            return Some(Self::default());
        }
        let mut number = Self::scaled_by_two(mantissa.unsigned_abs(), exponent as i32);
        number.negative = value < 0.0;
        Some(number)
    }

    /// `mantissa` times two to the power of `exponent`.
    pub(super) fn scaled_by_two(mantissa: u64, exponent: i32) -> Self {
        // Halving is multiplying by five and moving the point.
        let (base, scale) = match exponent {
            0.. => (2u8, 0),
            _ => (5, exponent.unsigned_abs() as usize),
        };
        let value = BigUint::from(base).pow(exponent.unsigned_abs()) * mantissa;
        let digits = value.to_radix_be(10);
        Self::new(false, digits, scale)
    }

    fn apply_exponent(&mut self, text: &[u8]) {
        let (leftwards, text) = split_sign(text);
        let places = digit_values(text).fold(0, |places, digit| match places {
            EXPONENT_CEILING.. => places,
            _ => places * 10 + usize::from(digit),
        });
        if leftwards {
            self.scale += places;
        } else {
            self.digits
                .resize(self.digits.len() + places.saturating_sub(self.scale), 0);
            self.scale = self.scale.saturating_sub(places);
        }
    }

    /// Gives the fraction all its digits, and the whole part no leading zeros.
    fn normalized(mut self) -> Self {
        match self.digits.len().checked_sub(self.scale) {
            Some(whole) => drop(self.digits.drain(..leading_zeros(&self.digits[..whole]))),
            None => {
                let missing = self.scale - self.digits.len();
                self.digits.splice(..0, std::iter::repeat_n(0, missing));
            }
        }
        self
    }

    pub(super) fn digit_count(&self) -> usize {
        self.digits.len()
    }

    fn whole_digits(&self) -> usize {
        self.digits.len() - self.scale
    }

    pub(super) fn negated(mut self) -> Self {
        self.negative = !self.negative;
        self
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        match (self.negative, other.negative) {
            (false, false) => self.compare_magnitude(other),
            (true, true) => other.compare_magnitude(self),
            (left, right) => right.cmp(&left),
        }
    }

    fn compare_magnitude(&self, other: &Self) -> Ordering {
        let order = self.whole_digits().cmp(&other.whole_digits());
        order.then_with(|| {
            without_trailing_zeros(&self.digits).cmp(without_trailing_zeros(&other.digits))
        })
    }

    /// The sum. When it is zero it keeps the sign of `self`, as in sqlite3.
    pub(super) fn add(self, other: Self) -> Self {
        let signs_differ = self.negative != other.negative;
        let step: i8 = if signs_differ { -1 } else { 1 };
        let (mut sum, smaller) = match signs_differ && self.compare_magnitude(&other).is_lt() {
            true => (other, self),
            false => (self, other),
        };
        let whole = sum.whole_digits().max(smaller.whole_digits()) + 1;
        sum.digits
            .splice(..0, std::iter::repeat_n(0, whole - sum.whole_digits()));
        sum.scale = sum.scale.max(smaller.scale);
        sum.digits.resize(whole + sum.scale, 0);

        let mut terms = smaller.digits.iter().rev();
        let mut carry = 0;
        for digit in sum.digits[..whole + smaller.scale].iter_mut().rev() {
            let total = *digit as i8 + carry + step * terms.next().map_or(0, |&term| term as i8);
            carry = total.div_euclid(10);
            *digit = total.rem_euclid(10) as u8;
        }
        sum.normalized()
    }

    /// The product, with no more trailing zeros than the shorter fraction asks for.
    pub(super) fn multiply(&self, other: &Self, guard: &Guard) -> Result<Self, Failed> {
        let (left, right) = (self.limbs(), other.limbs());
        let mut limbs = vec![0; left.len() + right.len()];
        for (place, &factor) in left.iter().enumerate().filter(|(_, factor)| **factor != 0) {
            guard.check()?;
            let mut carry = 0;
            for (limb, &term) in limbs[place..].iter_mut().zip(&right) {
                let total = *limb + factor * term + carry;
                (carry, *limb) = (total / LIMB_BASE, total % LIMB_BASE);
            }
            limbs[place + right.len()] = carry;
        }
        let mut digits = vec![0; limbs.len() * LIMB_DIGITS];
        for (chunk, mut limb) in digits.rchunks_mut(LIMB_DIGITS).zip(limbs) {
            for digit in chunk.iter_mut().rev() {
                (limb, *digit) = (limb / 10, (limb % 10) as u8);
            }
        }
        let zeros = digits.len() - without_trailing_zeros(&digits).len();
        let spare = zeros.min(self.scale.max(other.scale));
        digits.truncate(digits.len() - spare);
        let scale = self.scale + other.scale - spare;
        Ok(Self::new(self.negative != other.negative, digits, scale))
    }

    /// The digits in groups of nine, least significant first.
    fn limbs(&self) -> Vec<u64> {
        let limb = |chunk: &[u8]| chunk.iter().fold(0, |sum, &it| sum * 10 + u64::from(it));
        self.digits.rchunks(LIMB_DIGITS).map(limb).collect()
    }

    /// Rounds half away from zero to `significant` digits, zeroing the rest. 0 keeps them all.
    pub(super) fn rounded(mut self, significant: usize) -> Self {
        let cut = leading_zeros(&self.digits) + significant;
        if significant == 0 || cut >= self.digits.len() {
            return self;
        }
        let rounds_up = self.digits[cut] >= 5;
        self.digits[cut..].fill(0);
        if rounds_up {
            let last_below_nine = self.digits[..cut].iter().rposition(|&digit| digit < 9);
            self.digits[last_below_nine.map_or(0, |place| place + 1)..cut].fill(0);
            match last_below_nine {
                Some(place) => self.digits[place] += 1,
                None => self.digits.insert(0, 1),
            }
        }
        self
    }

    /// The form `-12.50`.
    pub(super) fn plain(&self) -> Vec<u8> {
        let (whole, fraction) = self.digits.split_at(self.whole_digits());
        let mut text = Vec::with_capacity(self.digits.len() + 3);
        if self.negative {
            text.push(b'-');
        }
        push_digits(&mut text, whole);
        if !fraction.is_empty() {
            text.push(b'.');
            push_digits(&mut text, fraction);
        }
        text
    }

    /// The form `-1.25e+01`, keeping trailing zeros among the first `kept` digits.
    pub(super) fn scientific(&self, kept: usize) -> Vec<u8> {
        let end = without_trailing_zeros(&self.digits)
            .len()
            .max(kept.min(self.digits.len()));
        let start = leading_zeros(&self.digits[..end]);
        let (digits, exponent) = match &self.digits[start..end] {
            [] => (&[0][..], 0),
            digits => (digits, self.whole_digits() as i64 - start as i64 - 1),
        };
        let sign = if self.negative { b'-' } else { b'+' };
        let mut text = vec![sign, b'0' + digits[0], b'.'];
        push_digits(&mut text, &digits[1..]);
        text.extend(format!("e{exponent:+03}").bytes());
        text
    }
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        _ => (false, text),
    }
}

fn digit_values(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter()
        .filter(|byte| byte.is_ascii_digit())
        .map(|byte| byte - b'0')
}

fn leading_zeros(digits: &[u8]) -> usize {
    digits.iter().take_while(|&&digit| digit == 0).count()
}

fn without_trailing_zeros(digits: &[u8]) -> &[u8] {
    &digits[..digits.len() - digits.iter().rev().take_while(|&&it| it == 0).count()]
}

/// Appends the digits, or a zero when there are none.
fn push_digits(text: &mut Vec<u8>, digits: &[u8]) {
    if digits.is_empty() {
        text.push(b'0');
    }
    text.extend(digits.iter().map(|digit| b'0' + digit));
}
