//! The table that rows go into.

use std::ffi::CString;

use crate::engine::Database;
use crate::error::Failed;
use crate::rows::Value;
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
            // Outside a STRICT table ANY is numeric, but the engine can see to that itself.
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

    /// The schema in which the engine finds it as a table.
    fn home(&self, database: &Database) -> Option<Vec<u8>> {
        let named = self.schema.clone();
        let schemas = named.map_or_else(|| database.search_order(), |schema| vec![schema]);
        let table = CString::new(&*self.table).ok()?;
        schemas.into_iter().find(|schema| {
            CString::new(&**schema).is_ok_and(|schema| database.has_table(&schema, &table))
        })
    }

    /// A schema that cannot be read has no such table, and creating one there reports why.
    pub(crate) fn exists(&self, database: &Database) -> bool {
        let views = sql!(
            "SELECT count(*) FROM ",
            self.quoted_schema(),
            ".sqlite_schema WHERE name=",
            quote_text(&self.table),
            " AND type='view'"
        );
        self.home(database).is_some()
            || database.integer(views).is_ok_and(|count| count > Some(0))
            || self.is_view_elsewhere(database)
    }

    /// A view in another schema, or under a name in another letter case.
    fn is_view_elsewhere(&self, database: &Database) -> bool {
        let views = sql!(
            "SELECT count(*) FROM pragma_table_list(",
            quote_text(&self.table),
            ") WHERE type='view'"
        );
        self.schema.is_none()
            && !database.is_observed()
            && database.integer(views).is_ok_and(|count| count > Some(0))
    }

    fn pragma_arguments(&self) -> Vec<u8> {
        sql!(
            "(",
            quote_text(&self.table),
            ",",
            self.schema.as_ref().map_or(b"NULL".to_vec(), quote_text),
            ")"
        )
    }

    /// How many values an INSERT without a column list takes.
    pub(crate) fn width(&self, database: &Database) -> Result<usize, Failed> {
        let count = database.integer(sql!(
            "SELECT count(*) FROM pragma_table_info",
            self.pragma_arguments()
        ))?;
        Ok(count.unwrap_or(0) as usize)
    }

    /// The columns that take values, in order.
    pub(crate) fn columns(&self, database: &Database) -> Result<Vec<TargetColumn>, Failed> {
        let query = sql!(
            "SELECT name, type, dflt_value NOT NULL, pk = 1 AND max(pk) OVER () = 1 AND upper(type) = 'INTEGER' FROM pragma_table_info",
            self.pragma_arguments(),
            " ORDER BY cid"
        );
        database.rows(query, &[], |row| TargetColumn {
            name: row.value(0).bytes().to_vec(),
            affinity: Affinity::of(row.value(1).bytes()),
            has_default: row.value(2) == Value::Integer(1),
            is_integer_key: row.value(3) == Value::Integer(1),
        })
    }
}
