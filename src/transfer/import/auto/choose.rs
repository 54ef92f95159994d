//! Chooses each column's rule from its profile, and says what that changes or leaves open.

use std::fmt::Display;

use super::Job;
use super::date::{self, DayOrder};
use super::notes::{Excerpt, Notes, counted};
use super::options::{ColumnType, Dates, FileFormat};
use super::profile::{Example, Numbers, Profile};
use super::rule::{Basis, Kind, Rule};
use crate::db::load::{Affinity, Cell};
use crate::error::Failed;
use crate::transfer::import::number::{self, DecimalMark, Loss};

/// The conventions that the file's unambiguous columns follow, where they agree.
#[derive(Clone, Copy)]
pub(super) struct Conventions {
    mark: Option<DecimalMark>,
    order: Option<DayOrder>,
}

impl Conventions {
    pub(super) fn of(profiles: &[Profile]) -> Conventions {
        fn unanimous<T: PartialEq>(mut votes: impl Iterator<Item = T>) -> Option<T> {
            votes
                .next()
                .filter(|first| votes.all(|vote| vote == *first))
        }
        let marks = profiles.iter().filter_map(|column| {
            column
                .evident_mark()
                .filter(|&mark| column.as_numbers(mark).count == column.values)
        });
        let orders = profiles.iter().filter_map(|column| {
            column
                .evident_order()
                .filter(|&order| column.as_dates(order).count == column.values)
        });
        Conventions {
            mark: unanimous(marks),
            order: unanimous(orders),
        }
    }
}

pub(super) struct Chooser<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) conventions: Conventions,
    pub(super) notes: &'a mut Notes,
    pub(super) name: &'a str,
    pub(super) profile: &'a Profile,
    /// More rows could change the choice, without any of them breaking the rule.
    pub(super) is_unsettled: bool,
}

impl Chooser<'_> {
    pub(super) fn choose(
        &mut self,
        given: Option<ColumnType>,
        affinity: Option<Affinity>,
    ) -> Result<Rule, Failed> {
        let profile = self.profile;
        let is_mostly_numbers = profile
            .numbers
            .iter()
            .any(|numbers| numbers.count * 2 > profile.values);
        let is_truths = profile.values > 0 && profile.truths == profile.values;
        let text = Rule::new(Kind::Text, Basis::Demanded);
        let rule = match (given, affinity) {
            (Some(ColumnType::Text), _) => text,
            (Some(ColumnType::Integer), _) => self.demanded_number(Kind::Integer)?,
            (Some(ColumnType::Real), _) => self.demanded_number(Kind::Real)?,
            (Some(ColumnType::Date), _) => self.demanded_date()?,
            (None, _) if self.job.options.all_text => text,
            (None, Some(Affinity::Text)) => {
                self.warn_of_serial_dates();
                self.guessed_date().unwrap_or(text)
            }
            (None, Some(Affinity::Integer)) if !is_truths => self.demanded_number(Kind::Integer)?,
            (None, Some(Affinity::Real)) => self.demanded_number(Kind::Real)?,
            (None, Some(Affinity::Numeric)) if is_mostly_numbers => {
                self.demanded_number(Kind::Integer)?
            }
            (None, _) if self.job.format.is_grid() => self.guess_from_spelling(),
            (None, _) => self.guess_from_types(),
        };
        Ok(self.with_markers(rule))
    }

    fn say(&mut self, example: &Example, text: impl Display) {
        self.notes.at(
            example.line,
            format_args!("column {}: {text}", Excerpt(self.name)),
        );
    }

    fn with_markers(&mut self, mut rule: Rule) -> Rule {
        if let Some(marker) = &self.profile.missing
            && matches!(
                rule.kind,
                Kind::Integer | Kind::Real | Kind::Boolean | Kind::Date
            )
        {
            rule.takes_markers = true;
            let cells = counted(self.profile.missing_count, "cell");
            self.say(
                marker,
                format_args!(
                    "{cells} like {} became NULL (--null TEXT says what does)",
                    Excerpt(&marker.text)
                ),
            );
        }
        rule
    }

    fn guess_from_spelling(&mut self) -> Rule {
        let profile = self.profile;
        if profile.values == 0 {
            self.is_unsettled |= profile.missing.is_some();
            return Rule::new(
                if profile.missing.is_some() {
                    Kind::Text
                } else {
                    Kind::Empty
                },
                Basis::Spelling,
            );
        }
        if profile.truths == profile.values {
            self.notes.say(format_args!(
                "column {}: true and false became 1 and 0 (--type COLUMN=text keeps them)",
                Excerpt(self.name)
            ));
            return Rule::new(Kind::Boolean, Basis::Spelling);
        }
        self.guessed_number()
            .or_else(|| self.guessed_date())
            .unwrap_or(Rule::new(Kind::Text, Basis::Spelling))
    }

    fn guess_from_types(&mut self) -> Rule {
        let profile = self.profile;
        let numbers = profile.as_numbers(DecimalMark::Point);
        let column = Excerpt(self.name);
        let kind = match (profile.stored_numbers, profile.blobs) {
            _ if profile.values == 0 => Kind::Empty,
            (0, 0) if self.job.format == FileFormat::Parquet => Kind::Text,
            (0, 0)
                if numbers.count == profile.values
                    && numbers.lossy.is_none()
                    && numbers.unit.is_empty() =>
            {
                self.notes.say(format_args!("column {column} stays text: its numbers are in quotes (--type COLUMN=integer or real converts them)"));
                Kind::Text
            }
            (0, 0) => {
                return self
                    .guessed_date()
                    .unwrap_or(Rule::new(Kind::Text, Basis::Stored));
            }
            (_, blobs) if blobs == profile.values => Kind::Blob,
            (stored, _) if stored < profile.values => {
                self.notes.say(format_args!("column {column} holds both numbers and text, each kept as it is (--type chooses one)"));
                Kind::Mixed
            }
            _ if !numbers.has_reals => Kind::Integer,
            _ if numbers.wide.is_none() => Kind::Real,
            _ => Kind::Mixed,
        };
        Rule::new(kind, Basis::Stored)
    }

    /// `Err` holds a value that could be read either way.
    fn settle_mark(&self) -> Result<DecimalMark, &Example> {
        match (
            self.job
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

    fn guessed_number(&mut self) -> Option<Rule> {
        let profile = self.profile;
        let mark = self.settle_mark().map_err(Example::clone);
        let numbers = profile.as_numbers(*mark.as_ref().unwrap_or(&DecimalMark::Point));
        if numbers.count * 2 < profile.values {
            return None;
        }
        if let Some((example, reason)) = obstacle(numbers) {
            // Whoever has a column of codes does not wonder why it is text.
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

    fn demanded_number(&mut self, kind: Kind) -> Result<Rule, Failed> {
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

    fn refusal(&self, example: &Example, cause: String) -> Failed {
        self.notes.refusal_at(
            example.line,
            format_args!("column {}: {cause}", Excerpt(self.name)),
        )
    }

    fn number_rule(&mut self, kind: Kind, basis: Basis, mark: DecimalMark) -> Rule {
        let (profile, is_given) = (self.profile, self.job.options.decimal_mark.is_some());
        let numbers = profile.as_numbers(mark);
        let conflict = profile
            .number_conflict
            .as_ref()
            .filter(|_| !is_given && profile.evident_mark().is_none());
        // Those who separate with commas do not group digits with points.
        let is_point_sure = self.conventions.mark == Some(DecimalMark::Point)
            || self.job.source.separator() == Some(b',');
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

    fn warn_of_serial_dates(&mut self) {
        const SINCE_1955: f64 = 20_000.0;
        const UNTIL_2064: f64 = 60_000.0;
        let (name, numbers) = (
            self.name.to_lowercase(),
            self.profile.as_numbers(DecimalMark::Point),
        );
        const WORDS: [&str; 16] = [
            "dat", "day", "time", "when", "_at", "_on", "due", "born", "birth", "dob", "start",
            "end", "since", "until", "month", "period",
        ];
        let names_a_date = name.ends_with("ed") || WORDS.iter().any(|word| name.contains(word));
        if names_a_date
            && self.job.format.is_grid()
            && numbers.count == self.profile.values
            && numbers
                .range
                .is_some_and(|(least, most)| least >= SINCE_1955 && most <= UNTIL_2064)
        {
            let column = Excerpt(self.name);
            self.notes.say(format_args!("column {column} may hold a spreadsheet's day numbers (--type COLUMN=date makes dates of them)"));
        }
    }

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

    fn guessed_date(&mut self) -> Option<Rule> {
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

    fn demanded_date(&mut self) -> Result<Rule, Failed> {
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
