//! Names a file's fields, and pairs them with a table's columns and the types that the user gave.

use super::DataFile;
use crate::error::{Failed, FailureKind};
use crate::formats::notes::{Excerpt, Notes, listing};
use crate::formats::{ColumnType, distinct_names};
use crate::schema::TargetColumn;
use crate::text::counted;

pub(crate) struct Field {
    pub index: usize,
    pub name: String,
}

pub(crate) type Pair<'a> = (&'a Field, Option<&'a TargetColumn>);

pub(crate) fn named_fields(used: &[usize], names: &[String], notes: &mut Notes) -> Vec<Field> {
    let mut given = Vec::new();
    for (&index, position) in used.iter().zip(1..) {
        // A name cannot hold a NUL, and one typed on two lines is meant as one.
        let name = names.get(index).map_or("", String::as_str);
        let parts = name.split(['\0', '\r', '\n']);
        let mut name = Vec::from_iter(parts.filter(|part| !part.is_empty())).join(" ");
        if name.is_empty() {
            name = format!("column{position}");
            if !names.is_empty() {
                notes.say(format!(
                    "column {position} has no name, and was called \"{name}\""
                ));
            }
        }
        given.push(name.into_bytes());
    }
    let (mut fields, mut renamed) = (Vec::new(), Vec::new());
    for ((&index, old), new) in used.iter().zip(&given).zip(distinct_names(&given)) {
        let name = String::from_utf8_lossy(&new).into_owned();
        renamed.extend((new != *old).then(|| name.clone()));
        fields.push(Field { index, name });
    }
    if !renamed.is_empty() {
        let renamed = listing(renamed);
        notes.say(format!("columns with the same name were called {renamed}"));
    }
    fields
}

pub(crate) fn match_by_position<'a>(
    fields: &'a [Field],
    columns: &'a [TargetColumn],
    notes: &Notes,
) -> Result<Vec<Pair<'a>>, Failed> {
    if fields.len() != columns.len() {
        let (found, wanted) = (counted(fields.len() as u64, "column"), columns.len());
        let cause = format!("it has no header and {found}, but the table has {wanted}");
        return Err(notes.refusal(cause));
    }
    Ok(fields.iter().zip(columns.iter().map(Some)).collect())
}

/// A name without its letter case, spaces and punctuation.
pub(crate) fn loosely(name: &str) -> String {
    name.to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

/// Pairs names that differ in case, and then those that differ in spaces and punctuation too.
pub(crate) fn match_by_name<'a>(
    data: &DataFile,
    fields: &'a [Field],
    columns: &'a [TargetColumn],
    notes: &mut Notes,
) -> Result<Vec<Pair<'a>>, Failed> {
    let name_of = |column: &TargetColumn| String::from_utf8_lossy(&column.name).into_owned();
    let mut pairs: Vec<Pair> = fields.iter().map(|field| (field, None)).collect();
    let mut unfilled: Vec<&TargetColumn> = columns.iter().collect();
    for key in [str::to_owned, str::to_lowercase, loosely] as [fn(&str) -> String; 3] {
        let mut keys = Vec::from_iter(unfilled.iter().map(|column| key(&name_of(column))));
        for (field, found) in pairs.iter_mut().filter(|(_, found)| found.is_none()) {
            let wanted = key(&field.name);
            let at = keys.iter().position(|key| *key == wanted);
            let Some(at) = at.filter(|_| !wanted.is_empty()) else {
                continue;
            };
            keys.remove(at);
            let name = name_of(found.insert(unfilled.remove(at)));
            if name.to_lowercase() != field.name.to_lowercase() {
                let (from, to) = (Excerpt(&field.name), Excerpt(&name));
                notes.say(format!("column {from} went into {to}"));
            }
        }
    }
    let unmatched = pairs.iter().filter(|(_, column)| column.is_none());
    let extra = listing(unmatched.map(|(field, _)| &field.name));
    if unfilled.len() == columns.len() {
        let names = listing(columns.iter().map(name_of));
        return Err(notes.refusal(format_args!("none of its columns ({extra}) is in the table ({names}); --no-header fills them in order")));
    }
    unfilled.retain(|column| !column.has_default && !column.is_integer_key);
    let (missing, options) = (listing(unfilled.into_iter().map(name_of)), data.options);
    let is_unexpected = !extra.is_empty() && !options.ignore_extra && !options.add_columns;
    pairs.retain(|(_, column)| column.is_some() || options.add_columns);
    if is_unexpected && !missing.is_empty() {
        let cause = format!(
            "the table has no column {extra}, and the file no {missing}; rename them, or give --ignore-extra or --add-columns"
        );
        return Err(notes.refusal(cause));
    }
    if is_unexpected {
        notes.say(format_args!(
            "left out {extra}, which the table has no column for (--add-columns adds it)"
        ));
    }
    if !missing.is_empty() {
        let rows = if options.upsert { " in new rows" } else { "" };
        notes.say(format_args!(
            "it has no column {missing}, so that was left NULL{rows}"
        ));
    }
    Ok(pairs)
}

fn is_called(name: &str, field: &Field, column: Option<&TargetColumn>) -> bool {
    field.name.to_lowercase() == name.to_lowercase()
        || column.is_some_and(|column| column.name.eq_ignore_ascii_case(name.as_bytes()))
}

pub(crate) fn given_type(
    data: &DataFile,
    field: &Field,
    column: Option<&TargetColumn>,
) -> Option<ColumnType> {
    let mut types = data.options.types.iter();
    Some(types.rfind(|(name, _)| is_called(name, field, column))?.1)
}

pub(crate) fn check_given_types(data: &DataFile, pairs: &[Pair]) -> Result<(), Failed> {
    for (name, _) in &data.options.types {
        if !pairs.iter().any(|pair| is_called(name, pair.0, pair.1)) {
            let (name, known) = (
                Excerpt(name),
                listing(pairs.iter().map(|pair| &pair.0.name)),
            );
            let message = format!("--type names {name}, but the columns are {known}");
            return Err(Failed::new(FailureKind::Usage, message));
        }
    }
    Ok(())
}
