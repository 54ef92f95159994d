//! Names a file's fields, and pairs them with a table's columns and the types that the user gave.

use super::DataFile;
use crate::error::{Failed, FailureKind};
use crate::formats::notes::{Excerpt, Notes, listing};
use crate::formats::{ColumnType, names};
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
        let words: Vec<&str> = names
            .get(index)
            .iter()
            .flat_map(|name| name.split(['\0', '\r', '\n']))
            .filter(|part| !part.is_empty())
            .collect();
        if words.is_empty() && !names.is_empty() {
            notes.say(format_args!(
                "column {position} has no name, and was called \"column{position}\""
            ));
        }
        given.push(
            if words.is_empty() {
                format!("column{position}")
            } else {
                words.join(" ")
            }
            .into_bytes(),
        );
    }
    let distinct: Vec<String> = names::distinct_names(&given)
        .iter()
        .map(|name| String::from_utf8_lossy(name).into_owned())
        .collect();
    let renamed: Vec<&String> = distinct
        .iter()
        .zip(&given)
        .filter(|(new, old)| new.as_bytes() != *old)
        .map(|(new, _)| new)
        .collect();
    if !renamed.is_empty() {
        notes.say(format_args!(
            "columns with the same name were called {}",
            listing(renamed)
        ));
    }
    used.iter()
        .zip(distinct)
        .map(|(&index, name)| Field { index, name })
        .collect()
}

pub(crate) fn match_by_position<'a>(
    fields: &'a [Field],
    columns: &'a [TargetColumn],
    notes: &Notes,
) -> Result<Vec<Pair<'a>>, Failed> {
    if fields.len() != columns.len() {
        let found = counted(fields.len() as u64, "column");
        return Err(notes.refusal(format_args!(
            "it has no header and {found}, but the table has {}",
            columns.len()
        )));
    }
    Ok(fields.iter().zip(columns.iter().map(Some)).collect())
}

/// Pairs names that differ in case, and then those that differ in spaces and punctuation too.
pub(crate) fn match_by_name<'a>(
    data: &DataFile,
    fields: &'a [Field],
    columns: &'a [TargetColumn],
    notes: &mut Notes,
) -> Result<Vec<Pair<'a>>, Failed> {
    let name_of = |column: &TargetColumn| String::from_utf8_lossy(&column.name).into_owned();
    let loosely = |name: &str| {
        name.to_lowercase()
            .chars()
            .filter(|c| c.is_alphanumeric())
            .collect()
    };
    let mut pairs: Vec<Pair> = fields.iter().map(|field| (field, None)).collect();
    let mut unfilled: Vec<&TargetColumn> = columns.iter().collect();
    for key in [str::to_owned, str::to_lowercase, loosely] as [fn(&str) -> String; 3] {
        let mut keys: Vec<String> = unfilled
            .iter()
            .map(|column| key(&name_of(column)))
            .collect();
        for (field, found) in pairs.iter_mut().filter(|(_, found)| found.is_none()) {
            let wanted = key(&field.name);
            let Some(at) = keys
                .iter()
                .position(|key| *key == wanted && !key.is_empty())
            else {
                continue;
            };
            keys.remove(at);
            let name = name_of(found.insert(unfilled.remove(at)));
            if name.to_lowercase() != field.name.to_lowercase() {
                notes.say(format_args!(
                    "column {} went into {}",
                    Excerpt(&field.name),
                    Excerpt(&name)
                ));
            }
        }
    }
    let extra = listing(
        pairs
            .extract_if(.., |(_, column)| column.is_none())
            .map(|(field, _)| &field.name),
    );
    let wanting = listing(
        unfilled
            .iter()
            .filter(|column| !column.has_default && !column.is_integer_key)
            .map(|column| name_of(column)),
    );
    if pairs.is_empty() {
        let names = listing(columns.iter().map(name_of));
        return Err(notes.refusal(format_args!("none of its columns ({extra}) is in the table ({names}); --no-header fills them in order")));
    }
    if !extra.is_empty() && !wanting.is_empty() && !data.options.ignore_extra {
        let cause = format!(
            "the table has no column {extra}, and the file no {wanting}; rename them, or give --ignore-extra"
        );
        return Err(notes.refusal(cause));
    }
    if !extra.is_empty() && !data.options.ignore_extra {
        notes.say(format_args!(
            "left out {extra}, which the table has no column for"
        ));
    }
    if !wanting.is_empty() {
        notes.say(format_args!(
            "it has no column {wanting}, so that was left NULL"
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
    data.options
        .types
        .iter()
        .rfind(|(name, _)| is_called(name, field, column))
        .map(|&(_, given)| given)
}

pub(crate) fn check_given_types(data: &DataFile, pairs: &[Pair]) -> Result<(), Failed> {
    let is_unknown = |(name, _): &&(String, ColumnType)| {
        !pairs
            .iter()
            .any(|&(field, column)| is_called(name, field, column))
    };
    data.options
        .types
        .iter()
        .find(is_unknown)
        .map_or(Ok(()), |(name, _)| {
            let known = listing(pairs.iter().map(|(field, _)| &field.name));
            Err(Failed::new(
                FailureKind::Usage,
                format!(
                    "--type names {}, but the columns are {known}",
                    Excerpt(name)
                ),
            ))
        })
}
