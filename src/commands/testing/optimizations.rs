//! `.testctrl optimizations`

use crate::commands::{Word, misuse};
use crate::context::Context;
use crate::error::Failed;

/// One for each bit of SQLite's mask, from the lowest on.
const NAMES: &str = "QueryFlattener WindowFunc GroupByOrder FactorOutConst DistinctOpt \
    CoverIdxScan OrderByIdxJoin Transitive OmitNoopJoin CountOfView CursorHints Stat4 PushDown \
    SimplifyJoin SkipScan PropagateConst MinMaxOpt SeekScan OmitOrderBy BloomFilter BloomPulldown \
    BalancedMerge ReleaseReg FlttnUnionAll IndexedEXpr Coroutines NullUnusedCols OnePass \
    OrderBySubq StarQuery ExistsToJoin";

fn named_bits() -> impl Iterator<Item = (&'static str, u64)> + Clone {
    NAMES.split(' ').zip((0..64).map(|bit| 1 << bit))
}

/// Each word is a whole mask, or a name to turn on, with `-` before it to turn it off.
pub(super) fn configure(context: &Context, words: &[Word]) -> Result<(), Failed> {
    let database = context.database()?;
    let mut disabled = database.disabled_optimizations();
    for word in words {
        let text = word.text();
        disabled = match text.strip_prefix('-') {
            _ if text.starts_with(|c: char| c.is_ascii_digit()) => word.integer().cast_unsigned(),
            Some(name) => disabled | mask_of(name)?,
            None => disabled & !mask_of(text.strip_prefix('+').unwrap_or(text))?,
        };
    }
    database.disable_optimizations(disabled);
    let (off, on): (Vec<_>, Vec<_>) = named_bits().partition(|(_, bit)| disabled & bit != 0);
    let (rule, sign, exceptions) = if off.len() < 12 {
        ("+All", '-', off)
    } else {
        ("-All", '+', on)
    };
    let exceptions = String::from_iter(exceptions.iter().map(|(name, _)| format!(" {sign}{name}")));
    context.print(format!("{rule}{exceptions}"))
}

fn mask_of(name: &str) -> Result<u64, Failed> {
    let mut known: Vec<_> = named_bits().chain([("All", u64::MAX)]).collect();
    known.insert(1, ("Flatten", 1));
    let found = known
        .iter()
        .find(|known| known.0.eq_ignore_ascii_case(name));
    found.map(|known| known.1).ok_or_else(|| {
        let names: String = known.iter().map(|known| format!(" {}", known.0)).collect();
        let message = format!("no such optimization: \"{name}\"\nShould be one of:{names}");
        misuse(message)
    })
}
