//! What a statement does, told from its first words.

use crate::sql::{Token, tokens, unquote};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    /// With the word for what happens to its rows.
    Write(&'static str),
    /// With a sentence for what it has done.
    Define(String),
    /// A pragma that stores a number of the user's in the file.
    SetHeader,
    Savepoint(Vec<u8>),
    Release(Vec<u8>),
    Rollback(Option<Vec<u8>>),
    Other,
}

impl Verb {
    /// Of the first statement in `sql`.
    pub fn of(sql: &[u8]) -> Self {
        let words = tokens(sql)
            .filter(|token| !token.is_blank())
            .skip_while(|token| token.is(";"));
        let mut words = words.take_while(|token| !token.is(";"));
        let Some(first) = words.next() else {
            return Self::Other;
        };
        let last_name =
            |words: &mut dyn Iterator<Item = Token>| words.last().map(|name| unquote(name.text));
        match &first.text.to_ascii_lowercase()[..] {
            b"with" => after_ctes(words).map_or(Self::Other, |verb| Self::of(verb.text)),
            b"insert" | b"replace" => Self::Write("inserted"),
            b"update" => Self::Write("updated"),
            b"delete" => Self::Write("deleted"),
            b"create" => Self::defined(words, "created"),
            b"drop" => Self::defined(words, "dropped"),
            b"alter" => Self::defined(words, "altered"),
            b"pragma" => {
                let mut from_name = words
                    .skip_while(|token| !token.is("user_version") && !token.is("application_id"));
                from_name.nth(1).map_or(Self::Other, |_| Self::SetHeader)
            }
            b"savepoint" => Self::Savepoint(last_name(&mut words).unwrap_or_default()),
            b"release" => Self::Release(last_name(&mut words).unwrap_or_default()),
            b"rollback" => {
                Self::Rollback(last_name(&mut words.skip_while(|token| !token.is("to"))))
            }
            _ => Self::Other,
        }
    }

    fn defined<'a>(words: impl Iterator<Item = Token<'a>>, done: &str) -> Self {
        let kind = |token: Token| {
            ["Table", "Index", "View", "Trigger"]
                .into_iter()
                .find(|kind| token.is(kind))
        };
        words
            .take(2)
            .find_map(kind)
            .map_or(Self::Other, |kind| Self::Define(format!("{kind} {done}")))
    }
}

/// The first word that follows a CTE's closing bracket and does not go on with the list.
fn after_ctes<'a>(mut words: impl Iterator<Item = Token<'a>>) -> Option<Token<'a>> {
    let (mut depth, mut follows_group) = (0_usize, false);
    words.find(|token| {
        let is_verb = follows_group && !token.is(",") && !token.is("as");
        depth = (depth + usize::from(token.is("("))).saturating_sub(token.is(")").into());
        follows_group = depth == 0 && token.is(")");
        is_verb
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verb_is_found_past_comments_and_ctes() {
        for (sql, expected) in [
            (
                "/* a */ ; REPLACE into t values(1)",
                Verb::Write("inserted"),
            ),
            (
                "with a(x) as (select 1), b as (select (2)) delete from t",
                Verb::Write("deleted"),
            ),
            (
                "with replace as (select 1) select 1; delete from t",
                Verb::Other,
            ),
            ("explain delete from t", Verb::Other),
            ("pragma main.user_version = 2", Verb::SetHeader),
            ("pragma user_version; select 1", Verb::Other),
            (
                "create unique index i on t(a)",
                Verb::Define("Index created".into()),
            ),
            (
                "rollback transaction to savepoint \"s\"; select 1",
                Verb::Rollback(Some("s".into())),
            ),
            ("rollback transaction", Verb::Rollback(None)),
        ] {
            assert_eq!(Verb::of(sql.as_bytes()), expected, "{sql}");
        }
    }
}
