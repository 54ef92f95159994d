//! Turns what the planner asked of each table into indexes that would answer it.

use super::probe::{Scan, Term};
use crate::schema::{Index, KeySource, Rowid, Table, identifier};
use crate::sql::{quote_name, quote_text, sql};

pub(super) struct Candidate {
    pub name: Vec<u8>,
    /// The `CREATE INDEX`, without its semicolon.
    pub sql: Vec<u8>,
}

/// Columns that are compared for equality, in any order, and then those whose order matters.
pub(super) struct Key<'a> {
    equal: Vec<&'a Term>,
    ordered: Vec<&'a Term>,
}

/// The keys that could serve a scan: its equalities alone, with its ordering, or with one range.
pub(super) fn keys<'a>(scan: &'a Scan, table: &Table) -> Vec<Key<'a>> {
    let indexable = |term: &&Term| table.rowid != Rowid::Column(term.column);
    let mut equal: Vec<&Term> = Vec::new();
    for term in scan.equal.iter().filter(indexable) {
        if !equal.iter().any(|known| known.column == term.column) {
            equal.push(term);
        }
    }
    let is_free = |term: &&Term| !equal.iter().any(|known| known.column == term.column);
    let ranges = scan.range.iter().filter(indexable).filter(is_free).rev();
    let mut tails = vec![Vec::new()];
    tails.extend(ranges.map(|term| vec![term]));
    let order = scan.order.iter().filter(indexable).filter(is_free);
    tails.push(order.collect());
    let key = |ordered| Key {
        equal: equal.clone(),
        ordered,
    };
    let keys = tails.into_iter().map(key);
    keys.filter(|key| key.terms().next().is_some()).collect()
}

impl Key<'_> {
    fn terms(&self) -> impl Iterator<Item = &Term> {
        self.equal.iter().chain(&self.ordered).copied()
    }

    /// Whether `index` starts with this key.
    pub fn is_served_by(&self, index: &Index) -> bool {
        let matches = |term: &Term, position: usize| {
            index.columns.get(position).is_some_and(|column| {
                column.source == KeySource::Column(term.column)
                    && column.collation.eq_ignore_ascii_case(&term.collation)
            })
        };
        let prefix = self.equal.len();
        let ordered = || self.ordered.iter().zip(prefix..);
        // An index can be read backwards, so the directions need only all agree or all differ.
        let runs = |backwards: bool| {
            ordered()
                .all(|(term, at)| (term.descending != index.columns[at].descending) == backwards)
        };
        let is_in_prefix = |term: &&Term| (0..prefix).any(|at| matches(term, at));
        !index.is_partial
            && self.equal.iter().all(is_in_prefix)
            && ordered().all(|(term, at)| matches(term, at))
            && (runs(false) || runs(true))
    }

    /// The index for this key, under the first name from its hash that `is_taken` lets through.
    pub fn candidate(&self, table: &Table, is_taken: impl Fn(&[u8]) -> bool) -> Candidate {
        let terms: Vec<_> = self.terms().map(|term| term_sql(term, table)).collect();
        let terms = terms.join(&b", "[..]);
        let mut hash = terms.iter().fold(0u32, |hash, byte| {
            hash.wrapping_mul(9)
                .wrapping_add_signed(byte.cast_signed().into())
        });
        let name = loop {
            let name = sql!(table.name, format!("_idx_{hash:08x}"));
            if !is_taken(&name) {
                break name;
            }
            hash = hash.wrapping_add(1);
        };
        let index = match is_plain_name(&table.name) {
            true => name.clone(),
            false => quote_name(&name),
        };
        let on = table.sql_name();
        Candidate {
            sql: sql!("CREATE INDEX ", index, " ON ", on, "(", terms, ")"),
            name,
        }
    }
}

fn term_sql(term: &Term, table: &Table) -> Vec<u8> {
    let word = |name: &[u8]| match is_plain_name(name) {
        true => name.to_vec(),
        false => quote_text(name),
    };
    let column = &table.columns[term.column];
    let mut text = word(&column.name);
    if !term.collation.eq_ignore_ascii_case(&column.collation) {
        text = sql!(text, " COLLATE ", word(&term.collation));
    }
    if term.descending {
        text.extend_from_slice(b" DESC");
    }
    text
}

fn is_plain_name(name: &[u8]) -> bool {
    identifier(name) == name
}
