//! Whether a column holds dates, and how they are written.

use std::ops::RangeInclusive;

use super::choose::Chooser;
use super::date::{self, DayOrder};
use super::number::DecimalMark;
use super::profile::{Example, Numbers};
use super::rule::{Basis, Kind, Rule};
use crate::error::Failed;
use crate::formats::{Dates, FileFormat};

const ADVICE: &str = "(--dates dmy or mdy says how to read it)";

impl<'a> Chooser<'a> {
    /// `Err` holds a value that could be read either way, and why.
    fn settle_order(&self) -> Result<DayOrder, (&'a Example, String)> {
        if let Dates::Ordered(order) = self.data.options.dates {
            return Ok(order);
        }
        let ambiguous = |example, why| (example, format!("{example} is ambiguous: {why} {ADVICE}"));
        let order = match (self.profile.evident_order(), &self.profile.date_conflict) {
            (Some(order), _) => order,
            (None, None) => DayOrder::DayFirst,
            (None, Some(conflict)) => {
                // Dates written with points put the day first.
                let day = conflict.text.split(' ').next().unwrap_or_default();
                let by_habit = day.contains('.').then_some(DayOrder::DayFirst);
                let order = self.conventions.order.or(by_habit);
                order.ok_or_else(|| ambiguous(conflict, "the day or the month may come first"))?
            }
        };
        match &self.profile.as_dates(order).short_year {
            Some(example) => Err(ambiguous(example, "its year has two digits")),
            None => Ok(order),
        }
    }

    /// A column that takes text as it is written has its dates respelled only under `--dates`.
    pub fn requested_date(&mut self) -> Option<Rule> {
        let profile = self.profile;
        let dates = profile
            .dates
            .iter()
            .find(|dates| dates.count == profile.values);
        match (
            self.data.options.dates,
            dates.and_then(|dates| dates.respelled.as_ref()),
        ) {
            (Dates::Ordered(_), _) => return self.guessed_date(),
            (Dates::Guess, Some(example)) if self.data.format != FileFormat::Parquet => {
                self.say(example, format_args!("dates like {example} were kept as they are written (--dates dmy or mdy makes them ISO)"));
            }
            _ => {}
        }
        None
    }

    pub fn guessed_date(&mut self) -> Option<Rule> {
        let profile = self.profile;
        let options = self.data.options;
        if options.dates == Dates::Keep || options.exact || self.data.format == FileFormat::Parquet
        {
            return None;
        }
        let order = self.settle_order();
        let likeliest = order.as_ref().ok().copied().or(profile.evident_order());
        let dates = profile.as_dates(likeliest.unwrap_or(DayOrder::DayFirst));
        if dates.count == 0 || dates.count * 2 < profile.values {
            return None;
        }
        match (order, &dates.misfit) {
            (_, Some(misfit)) => {
                let note = format!("stays as it is, since {misfit} is not a date like the others");
                self.say(misfit, note);
            }
            (Err((example, cause)), _) => {
                self.is_unsettled = true;
                self.say(example, format_args!("stays as it is, since {cause}"));
            }
            (Ok(order), _) if dates.count == profile.values => {
                return Some(self.date_rule(Basis::Spelling, order));
            }
            _ => self.say_of_column(
                " holds both dates and numbers, and stays as it is (see --type COLUMN=date)",
            ),
        }
        None
    }

    pub fn demanded_date(&mut self) -> Result<Rule, Failed> {
        let order = self
            .settle_order()
            .map_err(|(example, cause)| self.refusal(example, cause))?;
        Ok(self.date_rule(Basis::Demanded, order))
    }

    pub fn warn_of_serial_dates(&mut self) {
        let numbers = self.profile.as_numbers(DecimalMark::Point);
        let is_all_numbers = self.data.format.is_grid() && numbers.count == self.profile.values;
        if is_all_numbers && may_be_day_numbers(&self.name.to_lowercase(), numbers) {
            self.say_of_column(
                " may hold a spreadsheet's day numbers (--type COLUMN=date makes dates of them)",
            );
        }
    }

    fn date_rule(&mut self, basis: Basis, order: DayOrder) -> Rule {
        let profile = self.profile;
        let dates = profile.as_dates(order);
        let is_given = self.data.options.dates != Dates::Guess;
        let is_evident = profile.evident_order().is_some();
        let conflict = profile.date_conflict.as_ref().filter(|_| !is_evident);
        self.is_unsettled |= conflict.is_some() && !is_given;
        if let Some(example) = conflict.or(dates.respelled.as_ref()).filter(|_| !is_given) {
            let iso = date::parse(&example.text, order).map_or(String::new(), |date| date.iso);
            let doubt = conflict.map_or("", |_| "are ambiguous, and ");
            let note = format!("dates like {example} {doubt}were read as {iso}");
            self.say(example, note + " (see --dates dmy, mdy or keep)");
        }
        Rule {
            order,
            takes_respelled: dates.respelled.is_some(),
            takes_short_years: is_given,
            ..Rule::new(Kind::Date, basis)
        }
    }
}

/// Salaries and postcodes lie in the same range. So unless the name suggests a date, it must suggest
/// nothing else, and there must be several days, all recent, and not in round numbers.
fn may_be_day_numbers(name: &str, numbers: &Numbers) -> bool {
    const FROM_1955_TO_2064: RangeInclusive<f64> = 20_000.0..=60_000.0;
    const FROM_2010_TO_2035: RangeInclusive<f64> = 40_179.0..=49_674.0;
    const DATE_WORDS: &str =
        "dat day time when _at _on due born birth dob start end since until month period";
    const OTHER_WORDS: &str = "amount balance code cost count income key mile num pay plz pop port post \
        price qty revenue salary sales sku total value wage zip";
    let Some((least, most)) = numbers.range else {
        return false;
    };
    let lie_in = |days: RangeInclusive<f64>| days.contains(&least) && days.contains(&most);
    let has_any = |words: &str| words.split(' ').any(|word| name.contains(word));
    if name.ends_with("ed") || has_any(DATE_WORDS) {
        return lie_in(FROM_1955_TO_2064);
    }
    let names_another_thing = has_any(OTHER_WORDS) || name.ends_with("id");
    let are_round = least % 50.0 == 0.0 && most % 50.0 == 0.0;
    numbers.count > 2 && lie_in(FROM_2010_TO_2035) && !names_another_thing && !are_round
}
