//! The span of some numbers, and how to label it.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Span {
    pub low: f64,
    pub high: f64,
}

impl Span {
    pub(super) fn of(values: impl IntoIterator<Item = f64>) -> Span {
        let mut values = values.into_iter();
        let first = values.next().unwrap_or(0.0);
        let widen = |(low, high): (f64, f64), value| (low.min(value), high.max(value));
        let (low, high) = values.fold((first, first), widen);
        Span { low, high }
    }

    /// Where `value` lies, from 0 to 1. Halving first keeps the widest spans finite.
    pub(super) fn fraction(self, value: f64) -> f64 {
        let length = self.high / 2.0 - self.low / 2.0;
        if length > 0.0 {
            (value / 2.0 - self.low / 2.0) / length
        } else {
            0.5
        }
    }

    /// The nearest of `steps` evenly spaced positions.
    pub(super) fn step(self, value: f64, steps: usize) -> usize {
        (self.fraction(value) * steps.saturating_sub(1) as f64).round() as usize
    }

    /// The label at `fraction` of the way up, no finer than the span deserves.
    pub(super) fn tick(self, fraction: f64) -> String {
        let value = self.low * (1.0 - fraction) + self.high * fraction;
        let is_noise = value.abs() < self.high / 1e4 - self.low / 1e4;
        label(if is_noise { 0.0 } else { value })
    }
}

/// A whole number in full, and any other to two decimals or four digits.
pub(super) fn label(value: f64) -> String {
    let magnitude = value.abs();
    if value == 0.0 {
        return "0".into();
    }
    if !(1e-4..1e15).contains(&magnitude) {
        return format!("{value:.3e}");
    }
    let decimals = (3.0 - magnitude.log10().floor()).max(2.0) as usize;
    let text = format!("{value:.decimals$}");
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_short() {
        let labels = [1200.0, 2.0 / 3.0, -1234.567, -0.0, 1e300].map(label);
        assert_eq!(labels, ["1200", "0.6667", "-1234.57", "0", "1.000e300"]);
    }

    #[test]
    fn the_widest_span_has_a_middle() {
        assert_eq!(Span::of([f64::MIN, f64::MAX]).fraction(0.0), 0.5);
    }
}
