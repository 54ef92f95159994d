//! Gives the files of one import the same names and types for the columns that they add.

use std::mem;

use super::codes::Spellings;
use super::matching::loosely;
use super::plan::{ImportPlan, PlannedColumn};
use super::rule::{Basis, Kind, Rule};
use crate::formats::notes::{Excerpt, listing};
use crate::rows::Column;

struct Shared {
    name: String,
    kind: Kind,
    spellings: Spellings,
    has_wide_integer: bool,
}

impl Shared {
    fn absorb(&mut self, column: &mut PlannedColumn) {
        self.spellings.absorb(mem::take(&mut column.spellings));
        self.has_wide_integer |= column.has_wide_integer;
        self.kind = match (self.kind, column.rule.kind) {
            (Kind::Empty, kind) | (kind, Kind::Empty) => kind,
            (Kind::Integer | Kind::Real, Kind::Real) | (Kind::Real, Kind::Integer) => {
                let would_lose = self.has_wide_integer || self.spellings.version().is_some();
                if would_lose && column.rule.basis != Basis::Demanded {
                    Kind::Text
                } else {
                    Kind::Real
                }
            }
            (one, other) if one == other => one,
            (Kind::Mixed | Kind::Blob, _) | (_, Kind::Mixed | Kind::Blob) => Kind::Mixed,
            _ if column.rule.basis == Basis::Stored => Kind::Mixed,
            _ => Kind::Text,
        };
        column.name = self.name.clone().into_bytes();
    }
}

/// Returns the columns to add. One that the files disagree on is kept as written in all of them.
pub(crate) fn unite(plans: &mut [ImportPlan]) -> Vec<Column> {
    let name_of = |column: &PlannedColumn| String::from_utf8_lossy(&column.name).into_owned();
    let mut shared: Vec<Shared> = Vec::new();
    for plan in plans.iter_mut() {
        let (names, earlier): (Vec<String>, _) =
            (plan.columns.iter().map(name_of).collect(), shared.len());
        let mut is_taken = vec![false; earlier];
        for (column, name) in plan
            .columns
            .iter_mut()
            .zip(&names)
            .filter(|(it, _)| it.is_new)
        {
            let is_same = |one: &str, other: &str| one.eq_ignore_ascii_case(other);
            let is_alike = |&at: &usize| {
                let known = &shared[at].name;
                !is_taken[at]
                    && loosely(known) == loosely(name)
                    && !names.iter().any(|it| is_same(it, known))
            };
            let found = (0..earlier).find(|&at| is_same(&shared[at].name, name));
            let at = found
                .or_else(|| (0..earlier).find(is_alike))
                .unwrap_or(shared.len());
            match is_taken.get_mut(at) {
                Some(is_taken) => *is_taken = true,
                None => shared.push(Shared {
                    name: name.clone(),
                    kind: Kind::Empty,
                    spellings: Spellings::default(),
                    has_wide_integer: false,
                }),
            }
            shared[at].absorb(column);
        }
    }
    plans.iter_mut().for_each(|plan| conform(plan, &shared));
    let column = |shared: Shared| Column {
        name: shared.name.into_bytes(),
        declared_type: Some(shared.kind.sql_type().into()),
    };
    shared.into_iter().map(column).collect()
}

fn conform(plan: &mut ImportPlan, shared: &[Shared]) {
    let mut lacking = Vec::new();
    for Shared { name, kind, .. } in shared {
        let Some(column) = plan
            .columns
            .iter_mut()
            .find(|column| column.name == name.as_bytes())
        else {
            lacking.push(name);
            continue;
        };
        if *kind == Kind::Text && !matches!(column.rule.kind, Kind::Text | Kind::Empty) {
            column.rule = Rule {
                takes_formatted: true,
                ..Rule::new(Kind::Text, Basis::Demanded)
            };
            let subject = format!(": column {}", Excerpt(name));
            plan.notes.lines.retain(|note| !note.contains(&subject));
            plan.notes.say(format_args!(
                "{} stays text, since the files disagree on it (see --type and --dates)",
                &subject[2..]
            ));
        }
    }
    if !lacking.is_empty() {
        plan.notes.say(format_args!(
            "it has no column {}, which another of the files has",
            listing(lacking)
        ));
    }
}
