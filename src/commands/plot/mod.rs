//! `.plot`: a query's result as a chart.

mod bars;
mod line;
mod scale;

use std::io::Write;

use crate::commands::{Call, Flow, misuse, parameters};
use crate::context::{Author, Context};
use crate::engine::Statement;
use crate::error::Failed;
use crate::render::fit::{Canvas, one_line, screen_size};
use crate::rows::Value;
use crate::sql::{tokens, unquote};
use crate::text::{Palette, Style, counted, grouped, shortened};
use bars::Bar;
use line::{Chart, Series};

const MOST_BARS: usize = 1000;
/// Each number takes eight bytes until the chart is drawn.
const MOST_NUMBERS: usize = 10_000_000;
const WIDEST_LABEL: usize = 200;

#[derive(Clone, Copy)]
struct Frame {
    width: usize,
    height: usize,
    palette: Palette,
}

impl Frame {
    fn paint(self, style: Style, text: &str) -> String {
        self.palette.paint(style, text)
    }

    #[cfg(test)]
    fn monochrome(width: usize, height: usize) -> Self {
        Self {
            width,
            height,
            palette: Palette::Monochrome,
        }
    }
}

pub(super) fn run(context: &mut Context, call: &mut Call<'_>) -> Result<Flow, Failed> {
    let draw = match call.arguments() {
        [kind, _, ..] if kind.text() == "bar" => bar,
        [kind, _, ..] if kind.text() == "line" => line,
        [kind, _, ..] if kind.text() == "hist" => histogram,
        _ => return Err(call.usage()),
    };
    let look = context.look();
    let width = match look.canvas {
        Canvas::Screen { width } => width,
        Canvas::Scroll { .. } => 80,
    };
    let is_screen = context.out().is_screen();
    let rows = if is_screen { screen_size().1 } else { 24 };
    let frame = Frame {
        width,
        height: rows.saturating_sub(9).clamp(5, 19),
        palette: look.palette,
    };
    let chart = draw(&mut Rows::new(context, call.rest_from(2))?, frame)?;
    context.out().verbatim().write_all(chart.as_bytes())?;
    Ok(Flow::Continue)
}

struct Rows<'db> {
    statement: Statement<'db>,
    names: Vec<String>,
    count: usize,
}

impl<'db> Rows<'db> {
    fn new(context: &'db Context, query: &[u8]) -> Result<Self, Failed> {
        let words: Vec<_> = tokens(query).filter(|token| !token.is_blank()).collect();
        let mut after_first = words.iter().skip_while(|token| !token.is(";"));
        if after_first.any(|token| !token.is(";")) {
            return Err(misuse(".plot takes one query"));
        }
        let query = match words[..] {
            [quoted] => unquote(quoted.text),
            _ => query.to_vec(),
        };
        let mut statement = context.database()?.prepare(query)?;
        if !statement.is_readonly() || statement.column_count() == 0 {
            return Err(misuse(".plot takes a query that only reads"));
        }
        parameters::bind(context, Author::Script, &mut statement)?;
        let names = Vec::from_iter(statement.columns().iter().map(|it| one_line(&it.name)));
        Ok(Self {
            statement,
            names,
            count: 0,
        })
    }

    fn next(&mut self, most: usize) -> Result<bool, Failed> {
        if !self.statement.step()? {
            return match self.count {
                0 => Err(misuse("nothing to plot: the query gave no rows")),
                _ => Ok(false),
            };
        }
        self.statement.database().guard().count_rows(1)?;
        self.count += 1;
        if self.count > most {
            return Err(misuse(format!(
                "cannot plot more than {} rows this way: group or limit them",
                grouped(most as u64)
            )));
        }
        Ok(true)
    }

    /// `None` is NULL. Text counts if it spells a number, as it does after an import.
    fn number(&self, column: usize) -> Result<Option<f64>, Failed> {
        let number = match self.statement.try_value(column)? {
            Value::Null => return Ok(None),
            Value::Integer(number) => Some(number as f64),
            Value::Real(number) => Some(number),
            text @ Value::Text(_) => text.lossy().trim().parse().ok(),
            Value::Blob(_) => None,
        };
        number.filter(|number| number.is_finite()).map(Some).ok_or_else(|| {
            let (value, name, row) = (shortened(&self.label(column), 30), &self.names[column], self.count);
            misuse(format!("cannot plot \"{value}\" in row {row} of column \"{name}\": it is not a finite number"))
        })
    }

    fn label(&self, column: usize) -> String {
        match self.statement.value(column) {
            Value::Null => "NULL".into(),
            Value::Integer(number) => number.to_string(),
            Value::Real(number) => scale::label(number),
            other => one_line(&other.bytes()[..other.bytes().len().min(WIDEST_LABEL)]),
        }
    }

    fn wrong_columns(&self, wanted: &str) -> Failed {
        let columns = counted(self.names.len() as u64, "column");
        misuse(format!("{wanted}, but the query gives {columns}"))
    }
}

fn bar(rows: &mut Rows, frame: Frame) -> Result<String, Failed> {
    let last = rows.names.len() - 1;
    let mut bars = Vec::new();
    while rows.next(MOST_BARS)? {
        let labels: Vec<_> = (0..last).map(|column| rows.label(column)).collect();
        let label = match last {
            0 => rows.count.to_string(),
            _ => labels.join(" "),
        };
        let value = rows.number(last)?;
        bars.push(Bar { label, value });
    }
    Ok(bars::draw(&bars, frame))
}

fn histogram(rows: &mut Rows, frame: Frame) -> Result<String, Failed> {
    if rows.names.len() != 1 {
        return Err(rows.wrong_columns("a histogram takes one column of numbers"));
    }
    let mut values = Vec::new();
    let mut room = rows.statement.database().guard().empty_reservation();
    while rows.next(MOST_NUMBERS)? {
        room.resize(rows.count.next_power_of_two() * size_of::<f64>())?;
        values.extend(rows.number(0)?);
    }
    if values.is_empty() {
        return Err(all_null());
    }
    let note = match rows.count - values.len() {
        0 => String::new(),
        nulls => counted(nulls as u64, "NULL") + " left out\n",
    };
    Ok(bars::draw(&bars::histogram(&values), frame) + &note)
}

fn line(rows: &mut Rows, frame: Frame) -> Result<String, Failed> {
    let width = rows.names.len();
    let first_series = usize::from(width > 1);
    let most = line::LINE_STYLES.len();
    if width - first_series > most {
        let wanted = format!("a line chart takes an x axis and up to {most} lines");
        return Err(rows.wrong_columns(&wanted));
    }
    let series = rows.names[first_series..].iter().map(|name| Series {
        name: name.clone(),
        values: Vec::new(),
    });
    let mut chart = Chart {
        positions: Vec::new(),
        ends: None,
        series: series.collect(),
    };
    let mut room = rows.statement.database().guard().empty_reservation();
    let (mut ends, mut has_own_positions) = ((String::new(), String::new()), width > 1);
    while rows.next(MOST_NUMBERS / (width + 1))? {
        room.resize(rows.count.next_power_of_two() * (width + 1) * size_of::<f64>())?;
        let position = has_own_positions
            .then(|| rows.number(0).ok().flatten())
            .flatten();
        has_own_positions = position.is_some();
        chart.positions.extend(position);
        ends.1 = rows.label(0);
        if rows.count == 1 {
            ends.0.clone_from(&ends.1);
        }
        for (series, column) in chart.series.iter_mut().zip(first_series..) {
            series.values.push(rows.number(column)?.unwrap_or(f64::NAN));
        }
    }
    let mut values = chart.series.iter().flat_map(|series| &series.values);
    if values.all(|value| value.is_nan()) {
        return Err(all_null());
    }
    if !has_own_positions {
        chart.positions = (1..=rows.count).map(|row| row as f64).collect();
        chart.ends = (width > 1).then_some(ends);
    }
    Ok(line::draw(&chart, frame))
}

fn all_null() -> Failed {
    misuse("nothing to plot: every value is NULL")
}
