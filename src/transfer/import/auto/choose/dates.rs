//! Whether a column holds dates, and how they are written.

use super::Chooser;
use crate::error::Failed;
use crate::transfer::import::auto::date::{self, DayOrder};
use crate::transfer::import::auto::notes::Excerpt;
use crate::transfer::import::auto::options::{Dates, FileFormat};
use crate::transfer::import::auto::profile::Example;
use crate::transfer::import::auto::rule::{Basis, Kind, Rule};

impl Chooser<'_> {
    /// `Err` holds a value that could be read either way, and why.
    fn settle_order(&self) -> Result<DayOrder, (Example, String)> {
        if let Dates::Ordered(order) = self.job.options.dates {
            return Ok(order);
        }
        let advice = "(--dates dmy or mdy says how to read it)";
        let order = match (self.profile.evident_order(), &self.profile.date_conflict) {
            (Some(order), _) => order,
            (None, None) => DayOrder::DayFirst,
            (None, Some(conflict)) => {
                // Nobody who writes dates with points puts the month first.
                let by_habit = conflict
                    .text
                    .split(' ')
                    .next()
                    .filter(|day| day.contains('.'))
                    .map(|_| DayOrder::DayFirst);
                let cause = || {
                    format!(
                        "{} is ambiguous: the day or the month may come first {advice}",
                        Excerpt(&conflict.text)
                    )
                };
                self.conventions
                    .order
                    .or(by_habit)
                    .ok_or_else(|| (conflict.clone(), cause()))?
            }
        };
        match &self.profile.as_dates(order).short_year {
            Some(example) => Err((
                example.clone(),
                format!(
                    "{} is ambiguous: its year has two digits {advice}",
                    Excerpt(&example.text)
                ),
            )),
            None => Ok(order),
        }
    }

    pub(super) fn guessed_date(&mut self) -> Option<Rule> {
        let profile = self.profile;
        if self.job.options.dates == Dates::Keep || self.job.format == FileFormat::Parquet {
            return None;
        }
        let order = self.settle_order();
        let dates = profile.as_dates(
            *order
                .as_ref()
                .unwrap_or(&profile.evident_order().unwrap_or(DayOrder::DayFirst)),
        );
        if dates.count == 0 || dates.count * 2 < profile.values {
            return None;
        }
        match (order, &dates.misfit) {
            (_, Some(misfit)) => self.say(misfit, format_args!("stays as it is, since {} is not a date like the others", Excerpt(&misfit.text))),
            (Err((example, cause)), _) => {
                self.is_unsettled = true;
                self.say(&example, format_args!("stays as it is, since {cause}"));
            }
            (Ok(order), _) if dates.count == profile.values => return Some(self.date_rule(Basis::Spelling, order)),
            _ => self.notes.say(format_args!("column {} holds both dates and numbers, and stays as it is (see --type COLUMN=date)", Excerpt(self.name))),
        }
        None
    }

    pub(super) fn demanded_date(&mut self) -> Result<Rule, Failed> {
        let order = self
            .settle_order()
            .map_err(|(example, cause)| self.refusal(&example, cause))?;
        Ok(self.date_rule(Basis::Demanded, order))
    }

    fn date_rule(&mut self, basis: Basis, order: DayOrder) -> Rule {
        let profile = self.profile;
        let dates = profile.as_dates(order);
        let is_given = self.job.options.dates != Dates::Guess;
        let conflict = profile
            .date_conflict
            .as_ref()
            .filter(|_| profile.evident_order().is_none());
        self.is_unsettled |= conflict.is_some() && !is_given;
        if let Some(example) = conflict.or(dates.respelled.as_ref()).filter(|_| !is_given) {
            let iso = date::parse(&example.text, order)
                .map(|date| date.iso)
                .unwrap_or_default();
            let doubt = if conflict.is_some() {
                "are ambiguous, and "
            } else {
                ""
            };
            self.say(
                example,
                format_args!(
                    "dates like {} {doubt}were read as {iso} (see --dates dmy, mdy or keep)",
                    Excerpt(&example.text)
                ),
            );
        }
        Rule {
            order,
            takes_respelled: dates.respelled.is_some(),
            takes_short_years: is_given,
            ..Rule::new(Kind::Date, basis)
        }
    }
}
