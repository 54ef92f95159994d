//! `decimal` and its family: exact arithmetic on numbers held as text.

mod number;

use std::cmp::Ordering;

use crate::engine::extend::{Aggregate, Argument, Invocation, Outcome, Reply, fault};
use crate::error::Failed;
use crate::guard::Reservation;
use crate::rows::Value;
use number::Decimal;

const LARGEST_POWER: u32 = 20_000;

/// Arithmetic reads every value as text, so that 0.1 means a tenth.
fn as_written(argument: &Argument) -> Option<Decimal> {
    argument.text().map(Decimal::parse)
}

/// Conversion expands a double, or the eight bytes of one, to its exact value.
fn exactly(argument: &Argument) -> Option<Decimal> {
    match argument.value() {
        Value::Real(value) => Decimal::from_double(value),
        Value::Blob(bytes) => Decimal::from_double(f64::from_be_bytes(bytes.try_into().ok()?)),
        _ => as_written(argument),
    }
}

fn operands(call: &Invocation) -> Option<(Decimal, Decimal)> {
    as_written(call.arg(0)).zip(as_written(call.arg(1)))
}

fn significant_digits(call: &Invocation) -> usize {
    call.get(1)
        .map_or(0, |digits| digits.int32().max(0) as usize)
}

/// The number as `-12.50`, or NULL.
fn reply(number: Option<Decimal>) -> Outcome {
    Ok(number.map_or(Reply::Null, |number| Reply::text(number.plain())))
}

pub(super) fn plain(call: &Invocation) -> Outcome {
    reply(exactly(call.arg(0)).map(|number| number.rounded(significant_digits(call))))
}

pub(super) fn scientific(call: &Invocation) -> Outcome {
    let digits = significant_digits(call);
    // Trailing zeros are kept only where they were written as text.
    let is_double = matches!(call.arg(0).value(), Value::Real(_) | Value::Blob(_));
    let kept = if is_double { 0 } else { digits };
    let text = exactly(call.arg(0)).map(|number| number.rounded(digits).scientific(kept));
    Ok(text.map_or(Reply::Null, Reply::text))
}

pub(super) fn add(call: &Invocation) -> Outcome {
    reply(operands(call).map(|(left, right)| left.add(right)))
}

pub(super) fn subtract(call: &Invocation) -> Outcome {
    reply(operands(call).map(|(left, right)| left.add(right.negated())))
}

pub(super) fn multiply(call: &Invocation) -> Outcome {
    let Some((left, right)) = operands(call) else {
        return Ok(Reply::Null);
    };
    let digits = left.digit_count() + right.digit_count();
    let _room = call.guard().reserve_value(digits)?;
    Ok(Reply::text(left.multiply(&right, call.guard())?.plain()))
}

pub(super) fn compare(call: &Invocation) -> Outcome {
    let order = operands(call).map(|(left, right)| left.compare(&right) as i64);
    Ok(order.map_or(Reply::Null, Reply::Integer))
}

pub(super) fn power_of_two(call: &Invocation) -> Outcome {
    let Value::Integer(exponent) = call.arg(0).value() else {
        return Ok(Reply::Null);
    };
    if exponent.unsigned_abs() > u64::from(LARGEST_POWER) {
        return Err(fault(format!(
            "decimal_pow2() takes an exponent from -{LARGEST_POWER} to {LARGEST_POWER}"
        )));
    }
    let power = Decimal::scaled_by_two(1, exponent as i32);
    Ok(Reply::text(power.scientific(0)))
}

pub(super) fn collate(left: &[u8], right: &[u8]) -> Ordering {
    Decimal::parse(left).compare(&Decimal::parse(right))
}

#[derive(Default)]
pub(super) struct Sum {
    total: Decimal,
    room: Option<Reservation>,
}

impl Sum {
    fn include(&mut self, term: Option<Decimal>) {
        if let Some(term) = term {
            self.total = std::mem::take(&mut self.total).add(term);
        }
    }
}

impl Aggregate for Sum {
    const INVERSE: Option<fn(&mut Self, &Invocation)> =
        Some(|sum, call| sum.include(as_written(call.arg(0)).map(Decimal::negated)));

    fn step(&mut self, call: &Invocation) -> Result<(), Failed> {
        call.guard().check()?;
        self.include(as_written(call.arg(0)));
        let room = self
            .room
            .get_or_insert_with(|| call.guard().empty_reservation());
        room.resize(self.total.digit_count())
    }

    fn value(&mut self) -> Outcome {
        Ok(Reply::text(self.total.plain()))
    }
}
