//! Describes a table and its indexes as b-trees that SQL can read one by one.

use super::scan::{KeyPart, Tree};
use crate::engine::inspect::{IndexShape, KeySource, Storage, TableShape};
use crate::engine::{Database, Limit};
use crate::error::{Failed, FailureKind};
use crate::sql::{Token, quote_name, sql, tokens};

pub(super) struct TableTrees {
    pub(super) table: Tree,
    /// The columns that are stored, so that reading them reads every page.
    pub(super) stored: Vec<Vec<u8>>,
    pub(super) indexes: Vec<(Vec<u8>, Tree)>,
}

impl TableTrees {
    /// `definition` gives the text that created an index.
    pub(super) fn of<'a>(
        database: &Database,
        name: &[u8],
        definition: impl Fn(&[u8]) -> &'a [u8],
    ) -> Result<Self, Failed> {
        let shape = database.table_shape(name)?;
        let source = sql!("main.", quote_name(name));
        let mut table = None;
        let mut indexes = Vec::new();
        for index in database.index_shapes(name)? {
            let mut tree = index_tree(&source, &shape, &index, definition(&index.name))?;
            if index.is_primary && shape.clustered_key.is_some() {
                tree.key
                    .truncate(index.columns.iter().filter(|it| it.is_key).count());
                table = Some(tree);
            } else {
                indexes.push((index.name, tree));
            }
        }
        let table = match table {
            Some(table) => table,
            None => Tree {
                source: sql!(source, " NOT INDEXED"),
                condition: b"1".to_vec(),
                key: vec![KeyPart {
                    expression: rowid(&shape)?,
                    collation: b"BINARY".to_vec(),
                    descending: false,
                }],
            },
        };
        let stored = shape
            .columns
            .iter()
            .filter(|it| it.storage != Storage::Computed);
        let most_columns = database.limit(Limit::Column, None) as usize;
        let stored = stored
            .rev()
            .take(most_columns.saturating_sub(table.key.len()));
        let stored = stored.map(|column| quote_name(&column.name)).collect();
        Ok(Self {
            table,
            stored,
            indexes,
        })
    }
}

fn rowid(shape: &TableShape) -> Result<Vec<u8>, Failed> {
    let alias = shape
        .rowid_alias
        .map(|index| quote_name(&shape.columns[index].name));
    (alias.or_else(|| shape.rowid_name().map(Vec::from)))
        .ok_or_else(|| Failed::new(FailureKind::Sql, "its columns hide the rowid"))
}

fn index_tree(
    table: &[u8],
    shape: &TableShape,
    index: &IndexShape,
    definition: &[u8],
) -> Result<Tree, Failed> {
    let (terms, condition) = split_definition(definition);
    let mut key = Vec::new();
    for (position, column) in index.columns.iter().enumerate() {
        let expression = match column.source {
            KeySource::Column(at) => quote_name(&shape.columns[at].name),
            KeySource::Rowid => rowid(shape)?,
            KeySource::Expression => sql!("(", terms.get(position).unwrap_or(&&b""[..]), ")"),
        };
        key.push(KeyPart {
            expression,
            collation: column.collation.clone(),
            descending: column.descending,
        });
    }
    Ok(Tree {
        source: sql!(table, " INDEXED BY ", quote_name(&index.name)),
        condition: sql!("(", condition.unwrap_or(b"1"), ")"),
        key,
    })
}

/// The indexed terms of a `CREATE INDEX`, without their directions, and its `WHERE` condition.
fn split_definition(sql: &[u8]) -> (Vec<&[u8]>, Option<&[u8]>) {
    let text = |words: &[Token]| Some(&sql[words.first()?.start..words.last()?.end()]);
    let mut words = tokens(sql).filter(|token| !token.is_blank());
    words.find(|token| token.is("("));
    let (mut terms, mut term, mut depth) = (Vec::new(), Vec::<Token>::new(), 0);
    for word in words.by_ref() {
        if depth == 0 && (word.is(",") || word.is(")")) {
            term.pop_if(|last| last.is("ASC") || last.is("DESC"));
            terms.extend(text(&term));
            term.clear();
            if word.is(")") {
                break;
            }
        } else {
            depth += i32::from(word.is("(")) - i32::from(word.is(")"));
            term.push(word);
        }
    }
    let condition: Vec<_> = words.skip(1).take_while(|word| !word.is(";")).collect();
    (terms, text(&condition))
}

#[cfg(test)]
mod tests {
    use super::split_definition;

    #[test]
    fn terms_and_condition_are_found_past_quotes_and_comments() {
        let sql = b"CREATE INDEX \"a(\" ON t(f(a,b) DESC /*,*/, ',' || c) WHERE (x) > 1 -- end";
        let (terms, condition) = split_definition(sql);
        assert_eq!(terms, [&b"f(a,b)"[..], b"',' || c"]);
        assert_eq!(condition, Some(&b"(x) > 1"[..]));
    }
}
