//! Works out what kind of thing belongs at the cursor. Nothing here looks at a database.

use super::cursor::{is_any, name_of, outwards};
use crate::schema::Kind;
use crate::sql::Token;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Want {
    /// One of these keywords.
    Keyword(&'static str),
    /// A table of this schema, or of any.
    Table(Option<String>),
    Object(Kind),
    Schema,
    Pragma,
    Collation,
    /// A column of this table, alias or CTE.
    ColumnOf(String),
    JoinCondition,
    Expression,
}

pub(super) const STATEMENTS: &str = "SELECT,INSERT INTO,UPDATE,DELETE FROM,CREATE,DROP,ALTER TABLE,WITH,VALUES,\
    REPLACE INTO,BEGIN,COMMIT,ROLLBACK,SAVEPOINT,RELEASE,PRAGMA,EXPLAIN,ANALYZE,ATTACH,DETACH,REINDEX,VACUUM";
pub(super) const OPERANDS: &str = "CASE,CAST,DISTINCT,EXISTS,NOT,NULL,SELECT,TRUE,FALSE,WHEN,BETWEEN,IN,LIKE,CURRENT_DATE,CURRENT_TIME,CURRENT_TIMESTAMP";
const AFTER_RESULT: &str =
    "FROM,AS,AND,OR,NOT,IS,IN,LIKE,GLOB,BETWEEN,COLLATE,WHEN,THEN,ELSE,END,OVER,FILTER,UNION";
const AFTER_TABLE: &str = "WHERE,JOIN,LEFT JOIN,INNER JOIN,CROSS JOIN,FULL JOIN,RIGHT JOIN,NATURAL JOIN,ON,USING,AS,\
    GROUP BY,ORDER BY,LIMIT,UNION,EXCEPT,INTERSECT,WINDOW,RETURNING,INDEXED BY";
const AFTER_CONDITION: &str = "AND,OR,NOT,IS,IN,LIKE,GLOB,MATCH,BETWEEN,COLLATE,WHERE,JOIN,LEFT JOIN,GROUP BY,HAVING,\
    ORDER BY,ASC,DESC,LIMIT,OFFSET,UNION,EXCEPT,INTERSECT,RETURNING,WHEN,THEN,ELSE,END";
const AFTER_TARGET: &str =
    "VALUES,SELECT,SET,DEFAULT VALUES,ON CONFLICT,DO NOTHING,DO UPDATE,RETURNING";
const DEFINITIONS: &str = "INTEGER,TEXT,REAL,BLOB,NUMERIC,PRIMARY KEY,NOT NULL,UNIQUE,DEFAULT,CHECK,REFERENCES,\
    FOREIGN KEY,COLLATE,AUTOINCREMENT,CONSTRAINT,GENERATED ALWAYS AS,ON,CASCADE,WITHOUT ROWID,STRICT,AS,SELECT,\
    ADD COLUMN,DROP COLUMN,RENAME,IF NOT EXISTS";
const OBJECTS: &str = "TABLE,INDEX,VIEW,TRIGGER";
const NEW_OBJECTS: &str = "TABLE,INDEX,UNIQUE INDEX,VIEW,TRIGGER,TEMP,VIRTUAL TABLE";

const CLAUSES: &str = "select from join on using where by having limit set values returning into update create alter (";
const BEFORE_OPERAND: &str = "select distinct all where on by having set returning and or not is in like glob match regexp \
    between case when then else limit offset escape from ( , = < > + - / % | & ~";

/// What may follow `before`, the tokens of a statement up to the cursor.
pub(super) fn wanted(before: &[Token]) -> Want {
    match before {
        [rest @ .., qualifier, dot] if dot.is(".") => {
            let name = name_of(qualifier).unwrap_or_default();
            match wanted_unqualified(rest) {
                Want::Table(_) => Want::Table(Some(name)),
                want @ (Want::Pragma | Want::Object(_)) => want,
                _ => Want::ColumnOf(name),
            }
        }
        _ => wanted_unqualified(before),
    }
}

fn wanted_unqualified(mut before: &[Token]) -> Want {
    while let [first, rest @ ..] = before
        && is_any(first, "explain query plan")
    {
        before = rest;
    }
    let (Some(first), Some(last)) = (before.first(), before.last()) else {
        return Want::Keyword(STATEMENTS);
    };
    if let Some(want) = after_keyword(before, first, last) {
        return want;
    }
    let clause = outwards(before)
        .find(|&index| is_any(&before[index], CLAUSES))
        .unwrap_or(0);
    if before[clause].is("(")
        && let Some(want) = in_brackets(&before[..clause], first, last)
    {
        return want;
    }
    let is_product = last.is("*")
        && !matches!(before, [.., star_of, _] if is_any(star_of, "select distinct , . ("));
    let clause = &before[clause];
    match () {
        () if last.is(",") && is_any(clause, "from join on using") => Want::Table(None),
        () if last.is("on") && before.iter().any(|token| token.is("join")) => Want::JoinCondition,
        () if last.is("on") && first.is("create") => Want::Table(None),
        () if last.is("on") => Want::Keyword("CONFLICT"),
        () if is_any(clause, "create alter") => Want::Keyword(DEFINITIONS),
        () if is_product || is_any(last, BEFORE_OPERAND) => Want::Expression,
        () if is_any(clause, "select returning (") => Want::Keyword(AFTER_RESULT),
        () if is_any(clause, "from join using") => Want::Keyword(AFTER_TABLE),
        () if is_any(clause, "into update values") => Want::Keyword(AFTER_TARGET),
        () if clause.is("with") => {
            Want::Keyword("RECURSIVE,AS,SELECT,INSERT INTO,UPDATE,DELETE FROM")
        }
        () => Want::Keyword(AFTER_CONDITION),
    }
}

/// What the last word or two settle by themselves.
fn after_keyword(before: &[Token], first: &Token, last: &Token) -> Option<Want> {
    let ends_with = |choices: &[&str]| {
        let mut pairs = before.iter().rev().zip(choices.iter().rev());
        before.len() >= choices.len() && pairs.all(|(token, words)| is_any(token, words))
    };
    let drops =
        |kind| first.is("drop") && (ends_with(&[kind]) || ends_with(&[kind, "if", "exists"]));
    let table = Want::Table(None);
    Some(match () {
        () if ends_with(&["distinct", "from"]) => Want::Expression,
        () if ends_with(&["do", "update"]) => Want::Keyword("SET"),
        () if is_any(last, "from join into references analyze reindex") => table,
        () if last.is("update") && !first.is("create") => table,
        () if ends_with(&["update", "or", "abort fail ignore replace rollback"]) => table,
        () if drops("table") || ends_with(&["alter", "table"]) => table,
        () if first.is("pragma") && last.is("(") => table,
        () if drops("index") || ends_with(&["indexed", "by"]) => Want::Object(Kind::Index),
        () if drops("view") => Want::Object(Kind::View),
        () if drops("trigger") => Want::Object(Kind::Trigger),
        () if first.is("alter")
            && is_any(last, "drop rename column")
            && !ends_with(&["add", "column"]) =>
        {
            let start = before.iter().take_while(|it| !is_any(it, "drop rename"));
            Want::ColumnOf(name_of(start.last()?)?)
        }
        () if last.is("pragma") => Want::Pragma,
        () if last.is("collate") => Want::Collation,
        () if last.is("detach") || ends_with(&["detach", "database"]) => Want::Schema,
        () if last.is("drop") => Want::Keyword(OBJECTS),
        () if last.is("create") || ends_with(&["create", "temp temporary unique virtual"]) => {
            Want::Keyword(NEW_OBJECTS)
        }
        () if ends_with(&["insert update", "or"]) => {
            Want::Keyword("REPLACE,IGNORE,ABORT,FAIL,ROLLBACK")
        }
        () if is_any(last, "insert replace ignore") => Want::Keyword("INTO,OR"),
        () if last.is("alter") => Want::Keyword("TABLE"),
        () if last.is("delete") && !first.is("create") => Want::Keyword("FROM"),
        () if is_any(last, "group order partition") => Want::Keyword("BY"),
        () if is_any(last, "left right full inner cross natural outer") => {
            Want::Keyword("JOIN,OUTER JOIN")
        }
        () if is_any(last, "union except intersect") => Want::Keyword("SELECT,ALL"),
        () if ends_with(&["union", "all"]) => Want::Keyword("SELECT"),
        () if last.is("begin") => Want::Keyword(
            "IMMEDIATE,EXCLUSIVE,DEFERRED,TRANSACTION,SELECT,INSERT INTO,UPDATE,DELETE FROM",
        ),
        () if last.is("as") => Want::Keyword("SELECT,INTEGER,TEXT,REAL,BLOB,NUMERIC"),
        () => return None,
    })
}

/// What belongs directly inside a bracket that `lead` comes before, if that is no expression.
fn in_brackets(lead: &[Token], first: &Token, last: &Token) -> Option<Want> {
    let starts_item = is_any(last, "( ,");
    let (introducer, name) = match lead {
        [.., introducer, _, dot, name] if dot.is(".") => (introducer, name),
        [.., introducer, name] => (introducer, name),
        _ => return None,
    };
    let defines = first.is("create") && !lead.iter().any(|token| token.is("select"));
    if is_any(introducer, "into references") || (defines && introducer.is("on")) {
        return name_of(name).filter(|_| starts_item).map(Want::ColumnOf);
    }
    if is_any(name, "from join as") && last.is("(") {
        return Some(Want::Keyword("SELECT,VALUES,WITH"));
    }
    (defines && is_any(introducer, "table exists")).then_some(Want::Keyword(DEFINITIONS))
}

#[cfg(test)]
mod tests {
    use super::super::cursor::Cursor;
    use super::*;

    #[test]
    fn the_clause_decides_what_is_wanted() {
        let table = || Want::Table(None);
        for (sql, expected) in [
            ("select 1; ", Want::Keyword(STATEMENTS)),
            ("explain query plan sel", Want::Keyword(STATEMENTS)),
            ("select * fr", Want::Keyword(AFTER_RESULT)),
            ("select a * ", Want::Expression),
            ("select * from ", table()),
            ("select * from (select a, b from t) x, ", table()),
            ("select * from t wh", Want::Keyword(AFTER_TABLE)),
            ("select * from aux.", Want::Table(Some("aux".into()))),
            (
                "select * from t where a is distinct from ",
                Want::Expression,
            ),
            ("select * from t where f(a, ", Want::Expression),
            ("select \"o x\".na", Want::ColumnOf("o x".into())),
            ("select * from a join b on ", Want::JoinCondition),
            ("update or ignore ", table()),
            ("update t set a = 1, ", Want::Expression),
            ("insert into main.t (a, ", Want::ColumnOf("t".into())),
            ("create index i on ", table()),
            ("create index i on t(", Want::ColumnOf("t".into())),
            ("create table t(a int", Want::Keyword(DEFINITIONS)),
            ("alter table t drop column ", Want::ColumnOf("t".into())),
            ("drop index if exists ", Want::Object(Kind::Index)),
            ("pragma main.", Want::Pragma),
        ] {
            let cursor = Cursor::new(sql.as_bytes(), sql.len()).unwrap();
            assert_eq!(wanted(cursor.before()), expected, "{sql}");
        }
    }
}
