//! Statements that copy rows from other tables. This goes by their words, because a copy often
//! fails by not compiling.

use std::collections::BTreeSet;
use std::iter::Peekable;

use super::verb::{ObjectType, Verb, words};
use super::{Token, TokenKind, quote_name, unquote};

/// A table's name in lower case, after its schema's if that was given.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TableName(Vec<Vec<u8>>);

impl TableName {
    fn parse<'a>(
        first: Token<'a>,
        rest: &mut Peekable<impl Iterator<Item = Token<'a>>>,
    ) -> Option<Self> {
        let mut parts = vec![name_of(first)?];
        if rest.next_if(|word| word.is(".")).is_some() {
            parts.push(name_of(rest.next()?)?);
        }
        Some(Self(parts))
    }

    /// The table that the first statement in `sql` writes to, or the index that it drops.
    pub fn target(sql: &[u8]) -> Option<Self> {
        let (keyword, fillers): (_, &[_]) = match Verb::of(sql) {
            Verb::Update => (
                "update",
                &["or", "rollback", "abort", "replace", "fail", "ignore"],
            ),
            Verb::Delete => ("from", &[]),
            Verb::Create(ObjectType::Table) | Verb::Drop(ObjectType::Table) | Verb::Alter => {
                ("table", &["if", "not", "exists"])
            }
            Verb::Drop(ObjectType::Index) => ("index", &["if", "exists"]),
            Verb::Insert | Verb::Select | Verb::Other => ("into", &[]),
            _ => return None,
        };
        let mut words = words(sql)
            .skip_while(|word| !word.is(keyword))
            .skip(1)
            .peekable();
        // A filler is a keyword only after `IF` or `OR`; elsewhere it can be a name.
        if fillers
            .first()
            .is_some_and(|first| words.peek().is_some_and(|word| word.is(first)))
        {
            let count = if keyword == "update" { 2 } else { 3 };
            for _ in 0..count {
                words.next_if(|word| fillers.iter().any(|filler| word.is(filler)));
            }
        }
        Self::parse(words.next()?, &mut words)
    }

    pub fn may_be_in(&self, schema: &[u8]) -> bool {
        self.0.len() == 1 || self.0[0].eq_ignore_ascii_case(schema)
    }

    pub fn table(&self) -> &[u8] {
        self.0.last().map_or(&[], Vec::as_slice)
    }

    pub fn quoted(&self) -> Vec<u8> {
        let parts: Vec<_> = self.0.iter().map(quote_name).collect();
        parts.join(&b'.')
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TableCopy {
    pub target: TableName,
    /// What follows `FROM` and `JOIN`, except in a subquery that only filters.
    pub sources: BTreeSet<TableName>,
    /// Every name in the statement, or `None` if it selects `*`.
    names: Option<BTreeSet<Vec<u8>>>,
}

/// Where a word stands in its own pair of brackets.
#[derive(Clone, Copy, PartialEq)]
enum Clause {
    Values,
    From,
    /// A join's condition, after which the list of tables can go on.
    On,
    Filter,
}

impl TableCopy {
    /// The copy that the first statement in `sql` makes, if it makes one.
    pub fn of(sql: &[u8]) -> Option<Self> {
        // Spares the common statement, a plain INSERT or UPDATE, from being cut into tokens.
        sql.windows(4)
            .find(|word| word.eq_ignore_ascii_case(b"from"))?;
        // The last two are another dialect's `SELECT … INTO`, and a misspelled `INSERT`.
        let can_copy = matches!(
            Verb::of(sql),
            Verb::Insert | Verb::Update | Verb::Create(_) | Verb::Select | Verb::Other
        );
        let mut copy = Self {
            target: TableName::target(sql).filter(|_| can_copy)?,
            sources: BTreeSet::new(),
            names: Some(words(sql).filter_map(name_of).collect()),
        };
        copy.find_sources(sql);
        copy.sources.remove(&copy.target);
        (!copy.sources.is_empty()).then_some(copy)
    }

    /// A failed `INSERT … SELECT` or `CREATE TABLE … AS SELECT` that lacks its `FROM`, as in
    /// `SELECT * FORM t`. Any name in it may be the source.
    pub fn misspelled(sql: &[u8]) -> Option<Self> {
        let mut query = words(sql).skip_while(|word| !word.is("select"));
        if query.clone().any(|word| word.is("from"))
            || !matches!(Verb::of(sql), Verb::Insert | Verb::Create(_))
        {
            return None;
        }
        query.next()?;
        let names = query
            .filter(|word| word.kind != TokenKind::String)
            .filter_map(name_of);
        let mut copy = Self {
            target: TableName::target(sql)?,
            sources: names.map(|name| TableName(vec![name])).collect(),
            names: None,
        };
        copy.sources.remove(&copy.target);
        Some(copy)
    }

    /// Whether it may read a source's column of this name.
    pub fn takes(&self, column: &[u8]) -> bool {
        let names = self.names.as_ref();
        names.is_none_or(|names| names.contains(&column.to_ascii_lowercase()))
    }

    fn find_sources(&mut self, sql: &[u8]) {
        let mut words = words(sql).peekable();
        let (mut clause, mut only_filters, mut enclosing) = (Clause::Values, false, Vec::new());
        let (mut expects_table, mut previous) = (false, Vec::new());
        while let Some(word) = words.next() {
            let is_table = std::mem::take(&mut expects_table);
            let text = word.text.to_ascii_lowercase();
            match (&previous[..], &text[..]) {
                (_, b"(") => {
                    enclosing.push((clause, only_filters));
                    only_filters |= matches!(clause, Clause::On | Clause::Filter);
                    clause = if is_table {
                        Clause::From
                    } else {
                        Clause::Values
                    };
                    expects_table = is_table;
                }
                (_, b")") => (clause, only_filters) = enclosing.pop().unwrap_or((clause, false)),
                (b"distinct", b"from") => {}
                (_, b"from" | b"join") => (clause, expects_table) = (Clause::From, true),
                (_, b",") if matches!(clause, Clause::From | Clause::On) => {
                    (clause, expects_table) = (Clause::From, true);
                }
                (_, b"on") if clause == Clause::From => clause = Clause::On,
                (_, b"where" | b"group" | b"having" | b"order" | b"limit" | b"returning") => {
                    clause = Clause::Filter;
                }
                (_, b"select" | b"values" | b"set" | b"with") => clause = Clause::Values,
                _ if only_filters => {}
                (b"select" | b"distinct" | b"all" | b"," | b".", b"*") => self.names = None,
                _ if is_table => self.sources.extend(TableName::parse(word, &mut words)),
                _ => {}
            }
            previous = text;
        }
    }
}

fn name_of(word: Token<'_>) -> Option<Vec<u8>> {
    use TokenKind::{QuotedName, String, Word};
    matches!(word.kind, Word | QuotedName | String).then(|| unquote(word.text).to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sources(sql: &str) -> String {
        let sources = TableCopy::of(sql.as_bytes()).map(|copy| copy.sources);
        let names: Vec<_> = sources
            .iter()
            .flatten()
            .map(|it| it.0.join(&b'.'))
            .collect();
        String::from_utf8(names.join(&b' ')).unwrap()
    }

    #[test]
    fn sources_are_the_tables_whose_values_are_taken() {
        for (sql, expected) in [
            (
                "insert into n select * from [A], aux.b x join (c, d) on e, 'f'",
                "a aux.b c d f",
            ),
            (
                "create table if not exists n as select * from (select a from t) order by a, b",
                "t",
            ),
            (
                "update or fail n set a = (select a from t) from u where a in (select 1 from v)",
                "t u",
            ),
            (
                "with c as (select * from t) replace into n select a is distinct from b from c",
                "c t",
            ),
            (
                "insert into n select a from t where a union select a from u",
                "t u",
            ),
            ("select * into n from t", "t"),
            ("insert into t select * from old.t, t", "old.t"),
            ("insert into n values('from t'); select * from u", ""),
            ("create view v as select * from t", ""),
            ("delete from t", ""),
        ] {
            assert_eq!(sources(sql), expected, "{sql}");
        }
    }
}
