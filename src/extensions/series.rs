//! `generate_series(START, STOP, STEP)`.

use std::ffi::CStr;

use crate::engine::extend::{
    Argument, Comparison, Cursor, Host, IndexPlan, Reply, Trust, VirtualTable, fault,
};
use crate::error::Failed;
use crate::rows::Value;

const DEFAULT_STOP: i64 = u32::MAX as i64;
const ROWID: i32 = -1;
const VALUE: i32 = 0;

bitflags::bitflags! {
    /// The constraints that a plan passes to the scan. The numbers show in query plans, so they are sqlite3's.
    #[derive(Clone, Copy, PartialEq)]
    struct Given: i32 {
        const START = 0x1;
        const STOP = 0x2;
        const STEP = 0x4;
        const DESCENDING = 0x8;
        const ASCENDING = 0x10;
        const LIMIT = 0x20;
        const OFFSET = 0x40;
        const EQUAL = 0x80;
        const AT_LEAST = 0x100;
        const ABOVE = 0x200;
        const AT_MOST = 0x1000;
        const BELOW = 0x2000;
        const LOWER_BOUND = Self::EQUAL.bits() | Self::AT_LEAST.bits() | Self::ABOVE.bits();
        const UPPER_BOUND = Self::EQUAL.bits() | Self::AT_MOST.bits() | Self::BELOW.bits();
    }
}

/// The inputs of a scan, in the order of its arguments.
const INPUTS: [Given; 10] = [
    Given::START,
    Given::STOP,
    Given::STEP,
    Given::LIMIT,
    Given::OFFSET,
    Given::EQUAL,
    Given::AT_LEAST,
    Given::ABOVE,
    Given::AT_MOST,
    Given::BELOW,
];
const PARAMETERS: [Given; 3] = [Given::START, Given::STOP, Given::STEP];

#[derive(Default)]
pub(super) struct Series;

impl VirtualTable for Series {
    const SCHEMA: &'static CStr = c"CREATE TABLE x(value,start hidden,stop hidden,step hidden)";
    const TRUST: Trust = Trust::Innocuous;
    type Cursor = Progression;

    fn plan(&self, plan: &mut IndexPlan) -> Result<(), Failed> {
        let Some((mut given, constraints)) = choose(plan)? else {
            plan.reject();
            return Ok(());
        };
        let bounded = given.contains(Given::START | Given::STOP);
        let limited = given.contains(Given::LIMIT);
        let order = plan.order_by().next();
        match order {
            Some((column, descending))
                if column == VALUE && bounded || column <= VALUE && limited =>
            {
                given.set(Given::DESCENDING, descending);
                given.set(Given::ASCENDING, !descending);
                plan.promise_order();
            }
            // Rows can be skipped only once they are in order.
            Some(_) => given -= Given::LIMIT | Given::OFFSET,
            None => {}
        }
        for (input, constraint) in INPUTS.into_iter().zip(constraints) {
            if given.contains(input) {
                plan.consume(constraint);
            }
        }
        if bounded {
            let has_step = given.contains(Given::STEP);
            plan.set_cost(if has_step { 1.0 } else { 2.0 });
            plan.set_rows(1000);
        } else if given.contains(Given::START | Given::LIMIT) {
            plan.set_rows(2500);
        } else {
            plan.set_rows(i32::MAX.into());
        }
        plan.set_number_in_hex(given.bits());
        Ok(())
    }

    fn scan(&self, _: &Host, plan: i32, arguments: &[Argument]) -> Result<Progression, Failed> {
        let given = Given::from_bits_retain(plan);
        let inputs = INPUTS.into_iter().filter(|input| given.contains(*input));
        let inputs = inputs.zip(arguments);
        let integer = |wanted| Some(inputs.clone().find(|it| it.0 == wanted)?.1.integer());
        let start = integer(Given::START).unwrap_or(i64::MIN);
        let is_bounded = given.intersects(Given::UPPER_BOUND);
        let open_stop = if is_bounded { i64::MAX } else { DEFAULT_STOP };
        let stop = integer(Given::STOP).unwrap_or(open_stop);
        let step = integer(Given::STEP).filter(|&step| step != 0).unwrap_or(1);

        let mut rows = Progression::new(start, stop, step);
        for (input, argument) in inputs.clone() {
            if argument.is_null() {
                rows.remaining = 0;
            } else if input.intersects(Given::LOWER_BOUND | Given::UPPER_BOUND) {
                rows.keep_within(bounds(input, argument));
            }
        }
        if given.contains(Given::DESCENDING) && step > 0
            || given.contains(Given::ASCENDING) && step < 0
        {
            rows.reverse();
        }
        rows.skip(integer(Given::OFFSET).unwrap_or(0).into());
        Ok(rows)
    }
}

/// The inputs that a scan can apply by itself, and for each of `INPUTS` among them the constraint
/// that supplies it. `None` if the query supplies a parameter that this join order cannot.
fn choose(plan: &IndexPlan) -> Result<Option<(Given, [usize; INPUTS.len()])>, Failed> {
    let (mut given, mut constraints) = (Given::empty(), [0; INPUTS.len()]);
    let (mut awaited, mut has_start) = (Given::empty(), false);
    for (index, constraint) in plan.constraints().enumerate() {
        let (input, replaced) = match (constraint.column, constraint.comparison) {
            (_, Comparison::Limit) => (Given::LIMIT, Given::empty()),
            (_, Comparison::Offset) => (Given::OFFSET, Given::empty()),
            (ROWID | VALUE, Comparison::Equal | Comparison::Is) => {
                (Given::EQUAL, Given::LOWER_BOUND | Given::UPPER_BOUND)
            }
            (ROWID | VALUE, _) if given.contains(Given::EQUAL) => continue,
            (ROWID | VALUE, Comparison::AtLeast) => (Given::AT_LEAST, Given::ABOVE),
            (ROWID | VALUE, Comparison::Above) => (Given::ABOVE, Given::AT_LEAST),
            (ROWID | VALUE, Comparison::AtMost) => (Given::AT_MOST, Given::BELOW),
            (ROWID | VALUE, Comparison::Below) => (Given::BELOW, Given::AT_MOST),
            (column @ 1..=3, Comparison::Equal) => {
                (PARAMETERS[column as usize - 1], Given::empty())
            }
            _ => continue,
        };
        has_start |= input.contains(Given::START)
            || constraint.usable && input.intersects(Given::LOWER_BOUND);
        if constraint.usable {
            given = given.difference(replaced) | input;
            let slot = INPUTS.iter().position(|known| known.contains(input));
            constraints[slot.unwrap_or_default()] = index;
        } else if constraint.column > VALUE {
            awaited |= input;
        }
    }
    if !has_start {
        let message = "first argument to \"generate_series()\" missing or unusable";
        return Err(fault(message));
    }
    Ok(given.contains(awaited).then_some((given, constraints)))
}

/// The least and greatest integers that satisfy a comparison with `argument`.
fn bounds(comparison: Given, argument: &Argument) -> (i128, i128) {
    let real = argument.real();
    let (floor, ceiling) = match matches!(argument.value(), Value::Real(_)) || real.fract() != 0.0 {
        true => (real.floor() as i128, real.ceil() as i128),
        false => (argument.integer().into(), argument.integer().into()),
    };
    let (least, greatest) = (i128::from(i64::MIN), i128::from(i64::MAX));
    let [floor, ceiling] = [floor, ceiling].map(|bound| bound.clamp(least - 1, greatest + 1));
    match comparison {
        Given::AT_LEAST => (ceiling, greatest),
        Given::ABOVE => (floor + 1, greatest),
        Given::AT_MOST => (least, floor),
        Given::BELOW => (least, ceiling - 1),
        _ => (ceiling, floor),
    }
}

/// The terms still to come. Wide integers keep the arithmetic from overflowing.
pub(super) struct Progression {
    /// The current value, then the three parameters.
    columns: [i64; 4],
    next: i128,
    step: i128,
    remaining: i128,
}

impl Progression {
    fn new(start: i64, stop: i64, step: i64) -> Self {
        let mut rows = Self {
            columns: [start, start, stop, step],
            next: start.into(),
            step: step.into(),
            remaining: 0,
        };
        rows.remaining = rows.terms_through(stop.into());
        rows
    }

    /// How many terms there are up to and including `end`.
    fn terms_through(&self, end: i128) -> i128 {
        (((end - self.next) * self.step.signum()).div_euclid(self.step.abs()) + 1).max(0)
    }

    fn keep_within(&mut self, (least, greatest): (i128, i128)) {
        let (before, end) = if self.step > 0 {
            (least - 1, greatest)
        } else {
            (greatest + 1, least)
        };
        self.remaining = self.remaining.min(self.terms_through(end));
        self.skip(self.terms_through(before));
    }

    fn skip(&mut self, terms: i128) {
        let terms = terms.clamp(0, self.remaining);
        self.next += terms * self.step;
        self.remaining -= terms;
    }

    fn reverse(&mut self) {
        self.next += (self.remaining - 1) * self.step;
        self.step = -self.step;
    }
}

impl Cursor for Progression {
    fn advance(&mut self, _: &Host) -> Result<bool, Failed> {
        if self.remaining == 0 {
            return Ok(false);
        }
        self.columns[0] = self.next as i64;
        self.next += self.step;
        self.remaining -= 1;
        Ok(true)
    }

    fn column(&mut self, _: &Host, column: usize) -> Result<Reply<'_>, Failed> {
        Ok(Reply::Integer(self.columns[column]))
    }

    fn rowid(&self) -> i64 {
        self.columns[0]
    }
}
