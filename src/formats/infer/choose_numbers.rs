//! Whether a column holds numbers, and how they are written.

use super::choose::Chooser;
use super::number;
use super::number::{DecimalMark, Loss};
use super::profile::{Example, Numbers};
use super::rule::{Basis, Kind, Rule};
use crate::error::Failed;
use crate::formats::notes::Excerpt;
use crate::rows::Cell;

impl Chooser<'_> {
    /// `Err` holds a value that could be read either way.
    fn settle_mark(&self) -> Result<DecimalMark, &Example> {
        match (
            self.data
                .options
                .decimal_mark
                .or(self.profile.evident_mark()),
            &self.profile.number_conflict,
        ) {
            (Some(mark), _) => Ok(mark),
            (None, None) => Ok(DecimalMark::Point),
            (None, Some(conflict)) if conflict.text.contains('.') => {
                Ok(self.conventions.mark.unwrap_or(DecimalMark::Point))
            }
            (None, Some(conflict)) => self.conventions.mark.ok_or(conflict),
        }
    }

    pub fn guessed_number(&mut self) -> Option<Rule> {
        let profile = self.profile;
        let mark = self.settle_mark().map_err(Example::clone);
        let numbers = profile.as_numbers(*mark.as_ref().unwrap_or(&DecimalMark::Point));
        if numbers.count * 2 < profile.values {
            return None;
        }
        if let Some((example, reason)) = obstacle(numbers) {
            // A column that is clearly codes, such as postcodes, needs no note.
            if numbers.misfit.is_some()
                || numbers.lossy.is_none()
                || numbers.lossy_count * 20 < profile.values
            {
                self.say(
                    example,
                    format_args!("stays text, since {} {reason}", Excerpt(&example.text)),
                );
            }
            return None;
        }
        match mark {
            Ok(mark) if numbers.count == profile.values => {
                self.warn_of_serial_dates();
                Some(self.number_rule(
                    if numbers.has_reals {
                        Kind::Real
                    } else {
                        Kind::Integer
                    },
                    Basis::Spelling,
                    mark,
                ))
            }
            Ok(_) => None,
            Err(conflict) => {
                self.is_unsettled = true;
                self.say(
                    &conflict,
                    format_args!("stays text, since {}", two_numbers(&conflict)),
                );
                None
            }
        }
    }

    pub fn demanded_number(&mut self, kind: Kind) -> Result<Rule, Failed> {
        let mark = self
            .settle_mark()
            .map_err(|conflict| self.refusal(conflict, two_numbers(conflict)))?;
        let mut rule = self.number_rule(kind, Basis::Demanded, mark);
        if let Some((example, loss)) = &self.profile.as_numbers(mark).lossy {
            rule.takes_lossy = true;
            if *loss == Loss::Prefix || kind == Kind::Real {
                self.say(
                    example,
                    format_args!(
                        "the column is numeric, so {} does not keep all its characters",
                        Excerpt(&example.text)
                    ),
                );
            }
        }
        Ok(rule)
    }

    fn number_rule(&mut self, kind: Kind, basis: Basis, mark: DecimalMark) -> Rule {
        let (profile, is_given) = (self.profile, self.data.options.decimal_mark.is_some());
        let numbers = profile.as_numbers(mark);
        let conflict = profile
            .number_conflict
            .as_ref()
            .filter(|_| !is_given && profile.evident_mark().is_none());
        // A comma-separated file does not group digits with points.
        let is_point_sure = self.conventions.mark == Some(DecimalMark::Point)
            || self.data.source.separator() == Some(b',');
        if let Some(conflict) = conflict.filter(|conflict| {
            !(mark == DecimalMark::Point && is_point_sure && conflict.text.contains('.'))
        }) {
            self.is_unsettled = true;
            let (text, value) = (Excerpt(&conflict.text), reading(&conflict.text, mark));
            self.say(conflict, format_args!("{text} is ambiguous, and was read as {value} (--decimal point or comma says how)"));
        } else if let Some(example) = numbers
            .respelled
            .as_ref()
            .filter(|_| !is_given || !numbers.unit.is_empty())
        {
            let (text, value) = (Excerpt(&example.text), reading(&example.text, mark));
            self.say(example, format_args!("numbers like {text} were read as {value} (see --decimal and --type COLUMN=text)"));
        }
        Rule {
            mark,
            unit: numbers.unit.clone(),
            takes_respelled: numbers.respelled.is_some(),
            ..Rule::new(kind, basis)
        }
    }
}

/// A value that keeps a column of numbers from being numeric, and why.
fn obstacle(numbers: &Numbers) -> Option<(&Example, &'static str)> {
    let misfit = numbers.misfit.as_ref().map(|example| {
        (
            example,
            "is not a number like the others (see --null and --type)",
        )
    });
    let lossy = numbers.lossy.as_ref().map(|(example, loss)| match loss {
        Loss::Prefix => (example, "would lose its start as a number (see --type)"),
        Loss::Digits => (example, "has too many digits for a number (see --type)"),
    });
    let wide = numbers
        .wide
        .as_ref()
        .filter(|_| numbers.has_reals)
        .map(|example| (example, "has too many digits for a REAL (see --type)"));
    let measured = numbers
        .respelled
        .as_ref()
        .filter(|_| numbers.has_measure_unit);
    misfit
        .or(lossy)
        .or(wide)
        .or(measured.map(|example| (example, "comes with a unit (--type COLUMN=real drops it)")))
}

fn reading(text: &str, mark: DecimalMark) -> String {
    match number::parse(text, mark).map(|number| number.cell) {
        Some(Cell::Integer(integer)) => integer.to_string(),
        Some(Cell::Real(real)) => format!("{real:?}"),
        _ => String::new(),
    }
}

fn two_numbers(conflict: &Example) -> String {
    let [point, comma] =
        [DecimalMark::Point, DecimalMark::Comma].map(|mark| reading(&conflict.text, mark));
    format!(
        "{} is ambiguous: it may be {point} or {comma} (--decimal point or comma says which)",
        Excerpt(&conflict.text)
    )
}
