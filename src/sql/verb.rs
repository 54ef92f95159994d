//! The one classifier of statements. It goes by their words, so it also works on SQL that does
//! not compile. What a statement may do is for the authorizer to decide, never for this.

use super::{Token, tokens, unquote};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Verb {
    /// `SELECT` or `VALUES`.
    Select,
    /// `INSERT` or `REPLACE`.
    Insert,
    Update,
    Delete,
    Create(ObjectType),
    Drop(ObjectType),
    Alter,
    /// A pragma that sets `user_version` or `application_id`.
    SetHeader,
    Pragma,
    Begin,
    /// `COMMIT` or `END`.
    Commit,
    Rollback,
    Savepoint,
    Release,
    RollbackTo,
    Attach,
    Detach,
    Vacuum,
    Analyze,
    Explain,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ObjectType {
    Table,
    Index,
    View,
    Trigger,
}

const FIRST_WORDS: [(&str, Verb); 17] = [
    ("select", Verb::Select),
    ("insert", Verb::Insert),
    ("update", Verb::Update),
    ("delete", Verb::Delete),
    ("values", Verb::Select),
    ("replace", Verb::Insert),
    ("alter", Verb::Alter),
    ("begin", Verb::Begin),
    ("commit", Verb::Commit),
    ("end", Verb::Commit),
    ("savepoint", Verb::Savepoint),
    ("release", Verb::Release),
    ("attach", Verb::Attach),
    ("detach", Verb::Detach),
    ("vacuum", Verb::Vacuum),
    ("analyze", Verb::Analyze),
    ("explain", Verb::Explain),
];

const OBJECT_TYPES: [(&str, ObjectType); 4] = [
    ("table", ObjectType::Table),
    ("index", ObjectType::Index),
    ("view", ObjectType::View),
    ("trigger", ObjectType::Trigger),
];

/// The tokens of the first statement in `sql`, up to its first semicolon, without blanks and
/// comments.
pub(crate) fn words(sql: &[u8]) -> impl Iterator<Item = Token<'_>> + Clone {
    tokens(sql)
        .filter(|token| !token.is_blank())
        .skip_while(|token| token.is(";"))
        .take_while(|token| !token.is(";"))
}

/// The savepoint that a `SAVEPOINT`, `RELEASE` or `ROLLBACK TO` names.
pub(crate) fn savepoint_name(sql: &[u8]) -> Vec<u8> {
    let name = words(sql).last().map(|name| unquote(name.text));
    name.unwrap_or_default()
}

/// Whether an `ALTER TABLE` drops a column. `DROP` is a reserved word, so it can be no name.
pub(crate) fn drops_column(sql: &[u8]) -> bool {
    let dropped = words(sql).skip_while(|word| !word.is("drop")).nth(1);
    dropped.is_some_and(|word| !word.is("not") && !word.is("constraint") && !word.is("check"))
}

fn look_up<T: Copy>(table: &[(&str, T)], word: Token<'_>) -> Option<T> {
    let entry = table.iter().find(|entry| word.is(entry.0));
    entry.map(|entry| entry.1)
}

impl Verb {
    /// The verb of the first statement in `sql`.
    pub fn of(sql: &[u8]) -> Self {
        Self::of_words(words(sql)).unwrap_or_default()
    }

    fn of_words<'a>(mut words: impl Iterator<Item = Token<'a>>) -> Option<Self> {
        let first = words.next()?;
        look_up(&FIRST_WORDS, first).or_else(|| match &first.text.to_ascii_lowercase()[..] {
            b"with" => look_up(&FIRST_WORDS, after_ctes(words)?),
            b"create" => object_type(words).map(Self::Create),
            b"drop" => object_type(words).map(Self::Drop),
            b"rollback" if words.any(|word| word.is("to")) => Some(Self::RollbackTo),
            b"rollback" => Some(Self::Rollback),
            b"pragma" => {
                let is_header = words.any(|it| it.is("user_version") || it.is("application_id"));
                let has_value = is_header && words.next().is_some();
                Some(if has_value {
                    Self::SetHeader
                } else {
                    Self::Pragma
                })
            }
            _ => None,
        })
    }

    pub fn changes_rows(self) -> bool {
        matches!(self, Self::Insert | Self::Update | Self::Delete)
    }

    pub fn controls_transaction(self) -> bool {
        use Verb::{Begin, Commit, Release, Rollback, RollbackTo, Savepoint};
        matches!(
            self,
            Begin | Commit | Rollback | Savepoint | Release | RollbackTo
        )
    }

    pub fn changes_schema(self) -> bool {
        matches!(self, Self::Create(_) | Self::Drop(_) | Self::Alter)
    }
}

/// One word such as `TEMP` or `UNIQUE` may come first.
fn object_type<'a>(words: impl Iterator<Item = Token<'a>>) -> Option<ObjectType> {
    words.take(2).find_map(|word| look_up(&OBJECT_TYPES, word))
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
    use super::Verb::*;
    use super::*;

    #[test]
    fn the_verb_is_found_past_comments_and_ctes() {
        for (sql, expected) in [
            ("/* a */ ; REPLACE into t values(1)", Insert),
            (
                "with a(x) as (select 1), b as (select (2)) delete from t",
                Delete,
            ),
            ("with replace as (select 1) select 1; delete from t", Select),
            ("explain delete from t", Explain),
            ("pragma main.user_version = 2", SetHeader),
            ("pragma user_version; select 1", Pragma),
            ("create unique index i on t(a)", Create(ObjectType::Index)),
            ("rollback transaction to savepoint s", RollbackTo),
            ("rollback transaction; select 1 to", Rollback),
        ] {
            assert_eq!(Verb::of(sql.as_bytes()), expected, "{sql}");
        }
        assert_eq!(savepoint_name(b"rollback to \"s\"; select 1"), b"s");
    }
}
