//! Whether a column holds numbers, and how they are written.

use super::choose::Chooser;
use super::number::{self, DecimalMark, Loss};
use super::profile::{Example, MARKS, Numbers};
use super::rule::{Basis, Kind, Rule};
use crate::error::Failed;
use crate::rows::Cell;

const MISFIT: &str = "is not a number like the others (see --null and --type)";
const LOSES_PREFIX: &str = "would lose its start as a number (see --type)";
const LOSES_DIGITS: &str = "has too many digits for a number (see --type)";
const TOO_WIDE: &str = "has too many digits for a REAL (see --type)";
const HAS_UNIT: &str = "comes with a unit (--type COLUMN=real drops it)";

impl<'a> Chooser<'a> {
    /// `Err` holds a value that could be read either way.
    fn settle_mark(&self) -> Result<DecimalMark, &'a Example> {
        let (given, profile) = (self.data.options.decimal_mark, self.profile);
        match (given.or(profile.evident_mark()), &profile.number_conflict) {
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
        let mark = self.settle_mark();
        let numbers = profile.as_numbers(mark.unwrap_or(DecimalMark::Point));
        if numbers.count * 2 < profile.values {
            return None;
        }
        // A column that is clearly codes, such as postcodes, needs no note.
        let is_codes = numbers.misfit.is_none() && numbers.lossy_count * 20 >= profile.values;
        match (obstacle(numbers), mark) {
            (Some(_), _) if is_codes => {}
            (Some((example, reason)), _) => {
                self.say(example, format!("stays text, since {example} {reason}"));
            }
            (None, Err(conflict)) => {
                self.is_unsettled = true;
                self.say(
                    conflict,
                    format!("stays text, since {}", two_numbers(conflict)),
                );
            }
            (None, Ok(mark)) if numbers.count == profile.values => {
                self.warn_of_serial_dates();
                let kind = match numbers.has_reals {
                    true => Kind::Real,
                    false => Kind::Integer,
                };
                return Some(self.number_rule(kind, Basis::Spelling, mark));
            }
            (None, Ok(_)) => {}
        }
        None
    }

    pub fn demanded_number(&mut self, kind: Kind) -> Result<Rule, Failed> {
        let refuse = |conflict| self.refusal(conflict, two_numbers(conflict));
        let mark = self.settle_mark().map_err(refuse)?;
        let mut rule = self.number_rule(kind, Basis::Demanded, mark);
        if let Some((example, loss)) = &self.profile.as_numbers(mark).lossy {
            rule.takes_lossy = true;
            if *loss == Loss::Prefix || kind == Kind::Real {
                let loss = format!("{example} does not keep all its characters");
                self.say(example, format!("the column is numeric, so {loss}"));
            }
        }
        Ok(rule)
    }

    fn number_rule(&mut self, kind: Kind, basis: Basis, mark: DecimalMark) -> Rule {
        let (profile, is_given) = (self.profile, self.data.options.decimal_mark.is_some());
        let numbers = profile.as_numbers(mark);
        // A comma-separated file does not group digits with points.
        let is_point_sure = self.conventions.mark == Some(DecimalMark::Point)
            || self.data.source.separator() == Some(b',');
        if let Some(conflict) = &profile.number_conflict
            && !is_given
            && profile.evident_mark().is_none()
            && !(mark == DecimalMark::Point && is_point_sure && conflict.text.contains('.'))
        {
            self.is_unsettled = true;
            let value = reading(&conflict.text, mark);
            let note = format!("{conflict} is ambiguous, and was read as {value}");
            self.say(conflict, note + " (--decimal point or comma says how)");
        } else if let Some(example) = &numbers.respelled
            && (!is_given || !numbers.unit.is_empty())
        {
            let value = reading(&example.text, mark);
            let note = format!("numbers like {example} were read as {value}");
            self.say(example, note + " (see --decimal and --type COLUMN=text)");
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
    let (misfit, lossy) = (&numbers.misfit, &numbers.lossy);
    Some(match (misfit, lossy, &numbers.wide, &numbers.respelled) {
        (Some(example), ..) => (example, MISFIT),
        (_, Some((example, Loss::Prefix)), ..) => (example, LOSES_PREFIX),
        (_, Some((example, Loss::Digits)), ..) => (example, LOSES_DIGITS),
        (.., Some(example), _) if numbers.has_reals => (example, TOO_WIDE),
        (.., Some(example)) if numbers.has_measure_unit => (example, HAS_UNIT),
        _ => return None,
    })
}

fn reading(text: &str, mark: DecimalMark) -> String {
    match number::parse(text, mark).map(|number| number.cell) {
        Some(Cell::Integer(integer)) => integer.to_string(),
        Some(Cell::Real(real)) => format!("{real:?}"),
        _ => String::new(),
    }
}

fn two_numbers(conflict: &Example) -> String {
    let [point, comma] = MARKS.map(|mark| reading(&conflict.text, mark));
    let advice = "(--decimal point or comma says which)";
    format!("{conflict} is ambiguous: it may be {point} or {comma} {advice}")
}
