//! Which field goes to which column, and by what rule.

use super::Job;
use super::choose::{Chooser, Conventions};
use super::notes::{Excerpt, Notes, listing};
use super::options::ColumnType;
use super::profile::Profile;
use super::rule::{Basis, Kind, Rule};
use super::survey::{Extent, Survey};
use crate::db::load::{Target, TargetColumn};
use crate::error::{Failed, FailureKind};
use crate::render::fit::counted;
use crate::sql::{quote_name, sql};
use crate::transfer::import::names;

pub(super) struct PlannedColumn {
    pub(super) field: usize,
    pub(super) name: Vec<u8>,
    pub(super) rule: Rule,
}

pub(super) struct Plan {
    pub(super) columns: Vec<PlannedColumn>,
    /// The fields that had neither name nor value; so had any from `field_count` on.
    pub(super) vacant_fields: Vec<usize>,
    pub(super) field_count: usize,
    pub(super) omitted_lines: Vec<u64>,
    /// It rests on every row, so a row that does not fit it is a bad one.
    pub(super) is_final: bool,
    pub(super) notes: Notes,
}

struct Field {
    index: usize,
    name: String,
}

impl Plan {
    /// Plans from the first rows if those leave nothing open, and otherwise from all.
    pub(super) fn make(
        job: &Job,
        extent: Extent,
        existing: Option<&[TargetColumn]>,
    ) -> Result<Plan, Failed> {
        let mut notes = job.notes.clone();
        let mut survey = Survey::take(job, extent, &mut notes)?;
        let planned = Plan::from_survey(job, &mut survey, existing, notes);
        match planned {
            _ if survey.is_complete => planned.map(|(plan, _)| plan),
            Ok((plan, true)) => Ok(plan),
            _ => Plan::make(job, Extent::Whole, existing),
        }
    }

    /// The plan, and whether it is settled.
    fn from_survey(
        job: &Job,
        survey: &mut Survey,
        existing: Option<&[TargetColumn]>,
        mut notes: Notes,
    ) -> Result<(Plan, bool), Failed> {
        let names = if job.format.is_grid() {
            job.layout.names.clone()
        } else {
            job.source.names()
        };
        let field_count = names.len().max(survey.profiles.len());
        survey.profiles.resize_with(field_count, Profile::default);
        let is_vacant = |&index: &usize| {
            let (profile, is_unnamed) = (
                &survey.profiles[index],
                names.get(index).is_none_or(String::is_empty),
            );
            let is_positional =
                names.is_empty() && existing.is_some_and(|columns| index < columns.len());
            is_unnamed && !is_positional && profile.values + profile.missing_count == 0
        };
        let (vacant_fields, used): (Vec<usize>, Vec<usize>) = (0..field_count).partition(is_vacant);
        let fields = named_fields(&used, &names, &mut notes);
        let pairs = match existing {
            _ if fields.is_empty()
                && let Some((line, fault)) = &survey.first_fault =>
            {
                return Err(notes.refusal_at(*line, fault));
            }
            Some(columns) if fields.is_empty() && survey.rows == 0 => {
                return Ok((Plan::for_no_rows(columns, notes), true));
            }
            Some(columns) if names.is_empty() && job.format.is_grid() => {
                match_by_position(&fields, columns, &notes)?
            }
            Some(columns) => match_by_name(job, &fields, columns, &mut notes)?,
            None if fields.is_empty() => {
                return Err(notes.refusal("it holds no columns to make a table of"));
            }
            None => fields.iter().map(|field| (field, None)).collect(),
        };
        check_given_types(job, &pairs)?;
        let (conventions, mut is_settled) = (Conventions::of(&survey.profiles), true);
        let mut columns = Vec::new();
        for (field, column) in pairs {
            let profile = &survey.profiles[field.index];
            let mut chooser = Chooser {
                job,
                conventions,
                notes: &mut notes,
                name: &field.name,
                profile,
                is_unsettled: false,
            };
            let rule = chooser.choose(
                given_type(job, field, column),
                column.map(|column| column.affinity),
            )?;
            is_settled &= !chooser.is_unsettled;
            let name = column
                .map_or(field.name.as_bytes(), |column| &column.name)
                .to_vec();
            columns.push(PlannedColumn {
                field: field.index,
                name,
                rule,
            });
        }
        let omitted_lines = std::mem::take(&mut survey.omitted);
        Ok((
            Plan {
                columns,
                vacant_fields,
                field_count,
                omitted_lines,
                is_final: survey.is_complete,
                notes,
            },
            is_settled,
        ))
    }

    fn for_no_rows(columns: &[TargetColumn], notes: Notes) -> Plan {
        let planned = |(field, column): (usize, &TargetColumn)| PlannedColumn {
            field,
            name: column.name.clone(),
            rule: Rule::new(Kind::Empty, Basis::Stored),
        };
        Plan {
            columns: columns.iter().enumerate().map(planned).collect(),
            vacant_fields: Vec::new(),
            field_count: 0,
            omitted_lines: Vec::new(),
            is_final: true,
            notes,
        }
    }

    pub(super) fn create_statement(&self, target: &Target) -> Vec<u8> {
        let definition = |column: &PlannedColumn| {
            sql!(
                "  ",
                quote_name(&column.name),
                " ",
                column.rule.kind.sql_type()
            )
            .trim_ascii_end()
            .to_vec()
        };
        let definitions: Vec<Vec<u8>> = self.columns.iter().map(definition).collect();
        sql!(
            "CREATE TABLE ",
            target.sql_name(),
            " (\n",
            definitions.join(&b",\n"[..]),
            "\n)"
        )
    }
}

type Pair<'a> = (&'a Field, Option<&'a TargetColumn>);

fn named_fields(used: &[usize], names: &[String], notes: &mut Notes) -> Vec<Field> {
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

fn match_by_position<'a>(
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
fn match_by_name<'a>(
    job: &Job,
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
    if !extra.is_empty() && !wanting.is_empty() && !job.options.ignore_extra {
        let cause = format!(
            "the table has no column {extra}, and the file no {wanting}; rename them, or give --ignore-extra"
        );
        return Err(notes.refusal(cause));
    }
    if !extra.is_empty() && !job.options.ignore_extra {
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

fn given_type(job: &Job, field: &Field, column: Option<&TargetColumn>) -> Option<ColumnType> {
    job.options
        .types
        .iter()
        .rfind(|(name, _)| is_called(name, field, column))
        .map(|&(_, given)| given)
}

fn check_given_types(job: &Job, pairs: &[Pair]) -> Result<(), Failed> {
    let is_unknown = |(name, _): &&(String, ColumnType)| {
        !pairs
            .iter()
            .any(|&(field, column)| is_called(name, field, column))
    };
    job.options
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
