//! `stmtrand`, `usleep`, `shell_putsnl` and the `uint` collation.

use std::cell::Cell;
use std::cmp::Ordering;
use std::time::Duration;

use crate::engine::extend::{Argument, Invocation, Outcome, Reply, Slot, State};
use crate::engine::sleep;

/// `stmtrand([SEED])`: the same sequence in every run of a statement, and the same as sqlite3's.
pub(super) fn statement_random(call: &Invocation, state: &State) -> Outcome {
    let seed = call.get(0).map_or(0, Argument::int32) as u32;
    let state = state.get_or_make(Slot::RandomState, || Ok(Cell::new((seed | 1, seed))))?;
    // A shift register and a linear congruential generator, side by side.
    let (register, congruence) = state.get();
    let register = register >> 1 ^ if register & 1 == 0 { 0 } else { 0xd000_0001 };
    let congruence = congruence.wrapping_mul(1_103_515_245).wrapping_add(12_345);
    state.set((register, congruence));
    Ok(Reply::Integer(
        ((register ^ congruence) & 0x7fff_ffff).into(),
    ))
}

pub(super) fn sleep_micros(call: &Invocation) -> Outcome {
    let micros = call.arg(0).int32();
    sleep(call.guard(), Duration::from_micros(micros.max(0) as u64))?;
    Ok(Reply::Integer(micros.into()))
}

pub(super) fn print_line(call: &Invocation) -> Outcome {
    call.host
        .print_line(call.arg(0).text().unwrap_or(b"(null)"))?;
    Ok(Reply::Argument(0))
}

/// Compares bytes, but runs of digits as numbers.
pub(super) fn collate_uint(mut left: &[u8], mut right: &[u8]) -> Ordering {
    while let (Some(a), Some(b)) = (left.first(), right.first()) {
        let order = if a.is_ascii_digit() && b.is_ascii_digit() {
            let (a, b) = (take_number(&mut left), take_number(&mut right));
            (a.len(), a).cmp(&(b.len(), b))
        } else {
            (left, right) = (&left[1..], &right[1..]);
            a.cmp(b)
        };
        if order.is_ne() {
            return order;
        }
    }
    left.len().cmp(&right.len())
}

/// Takes the digits at the start, and returns them without leading zeros.
fn take_number<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let (digits, rest) =
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    *text = rest;
    &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..]
}
