//! Horizontal bars, and the histogram drawn with them.

use unicode_width::UnicodeWidthStr;

use super::Frame;
use super::scale::{Span, label};
use crate::text::{Style, padded};

const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const MOST_BINS: f64 = 20.0;

pub(super) struct Bar {
    pub label: String,
    /// `None` is NULL.
    pub value: Option<f64>,
}

/// A line for each bar. Negative values go to the left of a common zero.
pub(super) fn draw(bars: &[Bar], frame: Frame) -> String {
    let amount = |bar: &Bar| bar.value.map_or("NULL".into(), label);
    let amounts = Vec::from_iter(bars.iter().map(amount));
    let widest_label = bars.iter().map(|bar| bar.label.width()).max();
    let label_width = widest_label.unwrap_or(0).min(frame.width / 3);
    let amount_width = amounts.iter().map(String::len).max().unwrap_or(0);
    let margin = label_width + amount_width + 5;
    let room = frame.width.saturating_sub(margin).max(1);
    let span = Span::of(bars.iter().filter_map(|bar| bar.value).chain([0.0]));
    let length = |value: f64| (span.fraction(value) - span.fraction(0.0)).abs() * room as f64;
    let left_room = length(span.low).round() as usize;

    let mut chart = String::new();
    for (bar, amount) in bars.iter().zip(amounts) {
        let value = bar.value.unwrap_or(0.0);
        let left = "█".repeat(length(value.min(0.0)).round() as usize);
        let eighths =
            ((length(value.max(0.0)) * 8.0).round() as usize).max(usize::from(value > 0.0));
        let right = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
        let left = frame.paint(Style::Warning, &format!("{left:>left_room$}"));
        let axis = frame.paint(Style::Faint, "│");
        let right = frame.paint(Style::Number, &right);
        let label = padded(&bar.label, label_width);
        chart += &format!("{label}  {amount:>amount_width$} {left}{axis}{right}\n");
    }
    chart
}

/// Counts `values` in bins of a round width.
pub(super) fn histogram(values: &[f64]) -> Vec<Bar> {
    let span = Span::of(values.iter().copied());
    let are_whole = values.iter().all(|value| value.fract() == 0.0);
    let wanted = (values.len() as f64).sqrt().clamp(8.0, MOST_BINS);
    let rough = span.high / wanted - span.low / wanted;
    // Bins cannot be finer than the doubles that mark their edges.
    if rough <= span.high.abs().max(span.low.abs()) * 1e-14 || rough < 1e-300 {
        return vec![Bar {
            label: label(span.low),
            value: Some(values.len() as f64),
        }];
    }
    let step = round_up(rough).max(if are_whole { 1.0 } else { 0.0 });
    // The nudge keeps 0.3 out of the bin that ends at 3 × 0.1.
    let bin = |value: f64| (value / step + 1e-9).floor();
    let first = bin(span.low);
    let mut counts = vec![0.0; (bin(span.high) - first) as usize + 1];
    for &value in values {
        counts[(bin(value) - first) as usize] += 1.0;
    }
    let bar = |(index, count)| {
        let [low, high] = [0.0, 1.0].map(|end| (first + index as f64 + end) * step);
        let label = if are_whole && step == 1.0 {
            label(low)
        } else {
            format!("[{}, {})", edge(low, step), edge(high, step))
        };
        Bar {
            label,
            value: Some(count),
        }
    };
    counts.into_iter().enumerate().map(bar).collect()
}

/// An edge with as many decimals as tell it from the next one.
fn edge(value: f64, step: f64) -> String {
    let decimals = (-step.log10().floor()).max(0.0) as usize;
    if decimals > 12 || value.abs() >= 1e15 {
        label(value)
    } else {
        format!("{value:.decimals$}")
    }
}

/// The next of 1, 2, 5, 10, 20…
fn round_up(step: f64) -> f64 {
    let unit = 10f64.powf(step.log10().floor());
    let mut rounds = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * unit);
    rounds.find(|&round| round >= step).unwrap_or(unit * 10.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_are_in_proportion_on_both_sides_of_zero() {
        let bars = [("up", Some(8.0)), ("down", Some(-4.0)), ("none", None)];
        let bars = bars.map(|(label, value)| Bar {
            label: label.into(),
            value,
        });
        let chart = draw(&bars, Frame::monochrome(25, 10));
        assert_eq!(
            chart,
            "up       8     │████████\ndown    -4 ████│\nnone  NULL     │\n"
        );
    }

    #[test]
    fn bins_have_round_edges() {
        let bins = histogram(&(0..100).map(f64::from).collect::<Vec<_>>());
        assert_eq!(
            (bins.len(), bins[1].label.as_str(), bins[1].value),
            (10, "[10, 20)", Some(10.0))
        );
    }

    #[test]
    fn every_value_is_counted_once() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let any = |_| f64::from_bits(random.u64(..));
            let mut values: Vec<_> = (0..3).map(any).filter(|value| value.is_finite()).collect();
            values.push(f64::MAX * (random.f64() - 0.5).powi(999));
            let bins = histogram(&values);
            assert!(bins.len() < 30);
            assert_eq!(
                bins.iter().filter_map(|bin| bin.value).sum::<f64>(),
                values.len() as f64
            );
        }
    }
}
