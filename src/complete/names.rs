//! The names that a database holds. One that is locked or damaged simply offers none.

use super::cursor::Cursor;
use super::scope::{Source, ctes};

use crate::engine::Database;
use crate::render::fit::one_line;
use crate::sql::{quote_name, quote_text, sql};

#[derive(Clone, Copy)]
pub(super) struct Names<'db>(pub Option<&'db Database>);

/// A name that cannot be typed, or that would steer the terminal, is never offered.
fn typable(name: &[u8]) -> Option<String> {
    const LONGEST: usize = 1000;
    (name.len() <= LONGEST)
        .then(|| one_line(name))
        .filter(|shown| shown.as_bytes() == name)
}

impl Names<'_> {
    fn list(self, query: impl AsRef<[u8]>) -> Vec<String> {
        let rows = self.0.and_then(|database| {
            database
                .rows(query, &[], |row| typable(row.value(0).bytes()))
                .ok()
        });
        rows.into_iter().flatten().flatten().collect()
    }

    /// The lists that `query` gives for each schema, or for the one named.
    fn in_schemas(self, only: Option<&str>, query: impl Fn(&[u8]) -> Vec<u8>) -> Vec<String> {
        let is_wanted =
            |schema: &Vec<u8>| only.is_none_or(|only| schema.eq_ignore_ascii_case(only.as_bytes()));
        let schemas = self.0.map(Database::search_order).unwrap_or_default();
        schemas
            .into_iter()
            .filter(is_wanted)
            .flat_map(|schema| self.list(query(&schema)))
            .collect()
    }

    /// `types` is a list of SQL strings, such as `'table', 'view'`.
    pub fn objects(self, types: &str, schema: Option<&str>) -> Vec<String> {
        self.in_schemas(schema, |schema| {
            sql!(
                "SELECT name FROM ",
                quote_name(schema),
                ".sqlite_schema WHERE type IN (",
                types,
                ") AND substr(name, 1, 7) != 'sqlite_' ORDER BY name COLLATE NOCASE"
            )
        })
    }

    pub fn tables(self, schema: Option<&str>) -> Vec<String> {
        self.objects("'table', 'view'", schema)
    }

    /// The engine's own tables, and those that are called as functions.
    pub fn built_in_tables(self) -> Vec<String> {
        let mut names = self.list("SELECT name FROM pragma_module_list ORDER BY 1");
        names
            .extend(["sqlite_schema", "sqlite_master", "json_each", "json_tree"].map(String::from));
        names.extend(
            self.pragmas()
                .iter()
                .map(|pragma| format!("pragma_{pragma}")),
        );
        names
    }

    pub fn schemas(self) -> Vec<String> {
        self.0
            .iter()
            .flat_map(|database| database.schemas())
            .filter_map(|schema| typable(&schema))
            .collect()
    }

    pub fn functions(self) -> Vec<String> {
        self.list(
            "SELECT DISTINCT name FROM pragma_function_list WHERE unicode(name) >= 65 ORDER BY 1",
        )
    }

    pub fn pragmas(self) -> Vec<String> {
        self.list("PRAGMA pragma_list")
    }

    pub fn collations(self) -> Vec<String> {
        self.list("SELECT name FROM pragma_collation_list ORDER BY 1")
    }

    /// The columns of every ordinary table, for a statement that names none yet.
    pub fn all_columns(self) -> Vec<String> {
        self.in_schemas(None, |schema| {
            sql!(
                "SELECT DISTINCT c.name FROM ",
                quote_name(schema),
                ".sqlite_schema s, pragma_table_xinfo(s.name, ",
                quote_text(schema),
                ") c WHERE s.type = 'table' AND s.rootpage > 0 ORDER BY 1"
            )
        })
    }

    /// The columns of a table, view, CTE, subquery or table-valued function.
    pub fn columns(self, cursor: &Cursor, source: &Source) -> Vec<String> {
        let text = &cursor.sql[source.text.clone()];
        match &source.table {
            // A call's arguments may name other tables, so it would not compile alone.
            Some(function) if text.ends_with(b")") => self.list(sql!(
                "SELECT name FROM pragma_table_info(",
                quote_text(function),
                ")"
            )),
            Some(table) if source.schema.is_none() => self.columns_of_name(cursor, table),
            _ => self.columns_of(cursor, text),
        }
    }

    pub fn columns_of_name(self, cursor: &Cursor, name: &str) -> Vec<String> {
        let cte = ctes(cursor)
            .into_iter()
            .find(|cte| cte.name.eq_ignore_ascii_case(name));
        let declared = cte
            .map(|cte| cte.declared_columns)
            .filter(|columns| !columns.is_empty());
        declared.unwrap_or_else(|| self.columns_of(cursor, &quote_name(name)))
    }

    /// The engine works them out by compiling a query, which is never run.
    fn columns_of(self, cursor: &Cursor, source: &[u8]) -> Vec<String> {
        let definitions: Vec<_> = ctes(cursor)
            .into_iter()
            .filter_map(|cte| Some(&cursor.sql[cte.text?]))
            .collect();
        let with = if definitions.is_empty() {
            Vec::new()
        } else {
            sql!("WITH ", definitions.join(&b','), " ")
        };
        let compile = |with: &[u8]| self.0?.prepare(sql!(with, "SELECT * FROM ", source)).ok();
        let columns = compile(&with)
            .or_else(|| compile(b""))
            .map(|statement| statement.columns());
        columns
            .iter()
            .flatten()
            .filter_map(|column| typable(&column.name))
            .collect()
    }
}
