//! Whether a column holds numbers, and how they are written.

use super::choose::{Chooser, NUMBERS_AS_TEXT};
use super::codes::Decimals;
use super::number::{self, DecimalMark, Loss};
use super::profile::{Example, MARKS, Numbers};
use super::rule::{Basis, Kind, Rule};
use crate::error::Failed;
use crate::rows::Cell;

const MISFIT: &str = "is not a number like the others (see --null and --type)";
const LOSES_PREFIX: &str = "would lose its start as a number (see --type)";
const LOSES_DIGITS: &str = "has too many digits for a number (see --type)";
const TOO_WIDE: &str = "has too many digits for a REAL (see --type)";
const RETYPED: &str = ": numbers typed as text became numbers (--type COLUMN=text keeps them)";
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
        match (
            obstacle(numbers).or_else(|| profile.spellings.code(numbers)),
            mark,
        ) {
            (Some((example, reason)), _) => {
                // A later row may yet show that what looks like codes is numbers.
                self.is_unsettled |= obstacle(numbers).is_none();
                self.say(example, format!("stays text, since {example} {reason}"));
            }
            (None, Err(conflict)) => {
                self.is_unsettled = true;
                self.say(
                    conflict,
                    format!("stays text, since {}", two_numbers(conflict)),
                );
            }
            (None, Ok(_)) if numbers.count < profile.values => {}
            // A sheet that has real numbers elsewhere would have had them here too.
            (None, Ok(_))
                if self.conventions.stores_numbers
                    && profile.stored_numbers == 0
                    && numbers.respelled.is_none() =>
            {
                self.is_unsettled = true;
                self.say_of_column(NUMBERS_AS_TEXT);
            }
            (None, Ok(mark)) => return Some(self.spelled_number(numbers, mark)),
        }
        None
    }

    fn spelled_number(&mut self, numbers: &Numbers, mark: DecimalMark) -> Rule {
        self.warn_of_serial_dates();
        let has_text_cells =
            !self.data.format.is_delimited() && self.profile.stored_numbers < numbers.count;
        if has_text_cells && numbers.respelled.is_none() {
            self.say_of_column(RETYPED);
        }
        if !numbers.has_reals {
            return self.number_rule(Kind::Integer, Basis::Spelling, mark);
        }
        let decimals = self.profile.spellings.safe_decimals();
        self.is_unsettled |= decimals.is_none();
        Rule {
            decimals: decimals.unwrap_or(Decimals::Any),
            ..self.number_rule(Kind::Real, Basis::Spelling, mark)
        }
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
