//! Makes column names distinct, as sqlite3 does.

use std::collections::{HashMap, HashSet};

/// Gives each name that occurs twice, in any letter case, its position as a suffix. Zeros go before
/// the positions until no new name clashes with another.
pub(crate) fn distinct_names(names: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let mut counts = HashMap::<Vec<u8>, usize>::new();
    for name in names {
        *counts.entry(name.to_ascii_lowercase()).or_default() += 1;
    }
    let mut zeros = String::new();
    loop {
        let rename = |(index, name): (usize, &Vec<u8>)| match counts[&name.to_ascii_lowercase()] {
            1 => name.clone(),
            _ => [name, format!("_{zeros}{}", index + 1).as_bytes()].concat(),
        };
        let renamed: Vec<Vec<u8>> = names.iter().enumerate().map(rename).collect();
        let mut seen = HashSet::new();
        if renamed
            .iter()
            .all(|name| seen.insert(name.to_ascii_lowercase()))
        {
            return renamed;
        }
        zeros.push('0');
    }
}
