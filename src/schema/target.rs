//! A table as a command names it, and what its columns do to the values put in them.

use std::ffi::CString;

use super::{Column, Schema, Storage};
use crate::engine::Database;
use crate::error::Failed;
use crate::sql::{quote_name, quote_text, sql};

/// A table or view as the user named it.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) schema: Option<Vec<u8>>,
    pub(crate) table: Vec<u8>,
}

/// What a column does to the values put in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Affinity {
    Integer,
    Real,
    Numeric,
    Text,
    None,
}

impl Affinity {
    pub(crate) fn of(declared_type: &[u8]) -> Affinity {
        let name = String::from_utf8_lossy(declared_type).to_ascii_uppercase();
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        match () {
            () if has(&["INT"]) => Affinity::Integer,
            () if has(&["CHAR", "CLOB", "TEXT"]) => Affinity::Text,
            // Outside a STRICT table ANY is numeric, but SQLite can see to that itself.
            () if has(&["BLOB"]) || name.is_empty() || name == "ANY" => Affinity::None,
            () if has(&["REAL", "FLOA", "DOUB"]) => Affinity::Real,
            () => Affinity::Numeric,
        }
    }

    pub(crate) fn is_numeric(self) -> bool {
        matches!(self, Affinity::Integer | Affinity::Real | Affinity::Numeric)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct TargetColumn {
    pub(crate) name: Vec<u8>,
    pub(crate) affinity: Affinity,
    pub(crate) has_default: bool,
    /// The table's only key, and an integer: as a rule, the rowid.
    pub(crate) is_integer_key: bool,
}

impl Target {
    /// Its name for SQL that looks it up.
    pub(crate) fn sql_name(&self) -> Vec<u8> {
        match &self.schema {
            Some(_) => self.qualified_name(),
            None => quote_name(&self.table),
        }
    }

    /// Its name for SQL that creates it.
    pub(crate) fn qualified_name(&self) -> Vec<u8> {
        sql!(self.quoted_schema(), ".", quote_name(&self.table))
    }

    fn quoted_schema(&self) -> Vec<u8> {
        quote_name(self.schema.as_deref().unwrap_or(b"main"))
    }

    /// The schemas in which SQLite looks for it.
    fn schemas(&self, database: &Database) -> Vec<Vec<u8>> {
        let named = self.schema.clone();
        named.map_or_else(|| database.search_order(), |schema| vec![schema])
    }

    /// A schema that cannot be read has no such table, and creating one there reports why.
    pub(crate) fn exists(&self, database: &Database) -> bool {
        let is_in = |schema: Vec<u8>| match (CString::new(schema), CString::new(&*self.table)) {
            (Ok(schema), Ok(table)) => database.has_table(&schema, &table),
            _ => false,
        };
        // `.trace` must show sqlite3's query and no other, though it misses some views.
        let name = sql!(" WHERE name=", quote_text(&self.table), " AND type='view'");
        let views = sql!(self.quoted_schema(), ".sqlite_schema", name);
        let count = || database.integer(sql!("SELECT count(*) FROM ", views));
        let locate = || Schema::locate(database, self.schema.as_deref(), &self.table);
        self.schemas(database).into_iter().any(is_in)
            || count().is_ok_and(|count| count > Some(0))
            || !database.is_observed() && locate().is_ok_and(|found| found.is_some())
    }

    /// How many values an INSERT without a column list takes. The query is sqlite3's.
    pub(crate) fn width(&self, database: &Database) -> Result<usize, Failed> {
        let schema = self.schema.as_ref().map_or(b"NULL".to_vec(), quote_text);
        let columns = sql!(
            "pragma_table_info(",
            quote_text(&self.table),
            ",",
            schema,
            ")"
        );
        let count = database.integer(sql!("SELECT count(*) FROM ", columns))?;
        Ok(count.unwrap_or(0) as usize)
    }

    /// The columns that take values, in order.
    pub(crate) fn columns(&self, database: &Database) -> Result<Vec<TargetColumn>, Failed> {
        let mut columns = Vec::new();
        for schema in self.schemas(database) {
            if columns.is_empty() {
                columns = Column::read_all(database, &schema, &self.table)?;
            }
        }
        let has_one_key = columns.iter().all(|column| column.key_place < Some(2));
        columns.retain(|column| column.storage == Storage::Plain);
        let columns = columns.into_iter().map(|column| TargetColumn {
            affinity: Affinity::of(&column.declared_type),
            has_default: column.default.is_some(),
            is_integer_key: has_one_key
                && column.key_place.is_some()
                && column.declared_type.eq_ignore_ascii_case(b"INTEGER"),
            name: column.name,
        });
        Ok(columns.collect())
    }
}
