//! Maps a file's fields to a table's columns, each with its conversion rule.

use super::DataFile;
use super::choose::{Chooser, Conventions};
use super::matching::{
    Pair, check_given_types, given_type, match_by_name, match_by_position, named_fields,
};
use super::profile::Profile;
use super::rule::{Basis, Kind, Rule};
use super::survey::{Extent, Survey};
use crate::error::Failed;
use crate::formats::notes::Notes;
use crate::rows::Column;
use crate::schema::{Target, TargetColumn};
use crate::sql::{quote_name, sql};

pub(crate) struct PlannedColumn {
    pub field: usize,
    pub name: Vec<u8>,
    pub rule: Rule,
}

impl PlannedColumn {
    pub fn column(&self) -> Column {
        Column {
            name: self.name.clone(),
            declared_type: Some(self.rule.kind.sql_type().into()),
        }
    }
}

pub(crate) struct ImportPlan {
    pub columns: Vec<PlannedColumn>,
    /// The fields with neither a name nor a value, which get no column.
    pub empty_fields: Vec<usize>,
    pub field_count: usize,
    pub omitted_lines: Vec<u64>,
    /// It was made from every row, so a row that does not fit it is a bad one.
    pub is_final: bool,
    pub notes: Notes,
}

impl ImportPlan {
    /// Plans from `extent`, or from the whole file if the first rows leave a choice open.
    pub fn make(
        data: &DataFile,
        extent: Extent,
        existing: Option<&[TargetColumn]>,
    ) -> Result<ImportPlan, Failed> {
        let mut notes = data.notes.clone();
        let mut survey = Survey::take(data, extent, &mut notes)?;
        let planned = ImportPlan::from_survey(data, &mut survey, existing, notes);
        match planned {
            _ if survey.is_complete => planned.map(|(plan, _)| plan),
            Ok((plan, true)) => Ok(plan),
            _ => ImportPlan::make(data, Extent::Whole, existing),
        }
    }

    /// The plan, and whether it is settled.
    fn from_survey(
        data: &DataFile,
        survey: &mut Survey,
        existing: Option<&[TargetColumn]>,
        mut notes: Notes,
    ) -> Result<(ImportPlan, bool), Failed> {
        let names = data.names();
        let field_count = names.len().max(survey.profiles.len());
        survey.profiles.resize_with(field_count, Profile::default);
        let is_empty = |&index: &usize| {
            let (profile, is_unnamed) = (
                &survey.profiles[index],
                names.get(index).is_none_or(String::is_empty),
            );
            let is_positional =
                names.is_empty() && existing.is_some_and(|columns| index < columns.len());
            is_unnamed && !is_positional && profile.values + profile.missing_count == 0
        };
        let (empty_fields, used): (Vec<usize>, Vec<usize>) = (0..field_count).partition(is_empty);
        let fields = named_fields(&used, &names, &mut notes);
        let pairs = match existing {
            _ if fields.is_empty()
                && let Some((line, fault)) = &survey.first_fault =>
            {
                return Err(notes.refusal_at(*line, fault));
            }
            Some(columns) if fields.is_empty() && survey.rows == 0 => {
                return Ok((ImportPlan::for_no_rows(columns, notes), true));
            }
            Some(columns) if names.is_empty() && data.format.is_grid() => {
                match_by_position(&fields, columns, &notes)?
            }
            Some(columns) => match_by_name(data, &fields, columns, &mut notes)?,
            None if fields.is_empty() => {
                return Err(notes.refusal("it holds no columns to make a table of"));
            }
            None => fields.iter().map(|field| (field, None)).collect(),
        };
        check_given_types(data, &pairs)?;
        // A table that has these names confirms that they are a header.
        if let (None, Some(line)) = (existing, data.layout.doubtful_header) {
            let note = "this row was taken as the header, though it is like the others (--no-header loads it)";
            notes.at(line, note);
        }
        let (columns, is_settled) = choose_rules(data, &survey.profiles, pairs, &mut notes)?;
        let omitted_lines = std::mem::take(&mut survey.omitted);
        Ok((
            ImportPlan {
                columns,
                empty_fields,
                field_count,
                omitted_lines,
                is_final: survey.is_complete,
                notes,
            },
            is_settled,
        ))
    }

    fn for_no_rows(columns: &[TargetColumn], notes: Notes) -> ImportPlan {
        let planned = |(field, column): (usize, &TargetColumn)| PlannedColumn {
            field,
            name: column.name.clone(),
            rule: Rule::new(Kind::Empty, Basis::Stored),
        };
        ImportPlan {
            columns: columns.iter().enumerate().map(planned).collect(),
            empty_fields: Vec::new(),
            field_count: 0,
            omitted_lines: Vec::new(),
            is_final: true,
            notes,
        }
    }

    pub fn create_statement(&self, target: &Target) -> Vec<u8> {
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

/// The columns, and whether more rows could not change the choices.
fn choose_rules(
    data: &DataFile,
    profiles: &[Profile],
    pairs: Vec<Pair>,
    notes: &mut Notes,
) -> Result<(Vec<PlannedColumn>, bool), Failed> {
    let (conventions, mut is_settled) = (Conventions::of(profiles), true);
    let mut columns = Vec::new();
    for (field, column) in pairs {
        let profile = &profiles[field.index];
        let mut chooser = Chooser {
            data,
            conventions,
            notes,
            name: &field.name,
            profile,
            is_unsettled: false,
        };
        let rule = chooser.choose(
            given_type(data, field, column),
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
    Ok((columns, is_settled))
}
