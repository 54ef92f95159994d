//! Sizes as people write them.

use std::fmt;

const UNITS: [char; 4] = ['K', 'M', 'G', 'T'];

/// Shows a number of bytes as `parse_size` reads it back.
pub(crate) struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.trailing_zeros() as usize / 10).min(UNITS.len());
        if power == 0 || self.0 == 0 {
            return write!(f, "{} bytes", self.0);
        }
        write!(f, "{} {}iB", self.0 >> (10 * power), UNITS[power - 1])
    }
}

/// Reads `1000`, `64M`, `1.5g` or `2GiB`. Units are powers of 1024.
pub(crate) fn parse_size(text: &str) -> Option<u64> {
    let text = text.to_ascii_uppercase();
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let mut unit = text[digits.len()..].chars();
    let power = match (unit.next(), unit.as_str()) {
        (None | Some('B'), "") => 0,
        (Some(letter), "" | "B" | "IB") => UNITS.iter().position(|&unit| unit == letter)? + 1,
        _ => return None,
    };
    let number: f64 = digits.trim_end().parse().ok()?;
    let bytes = (number * (1u64 << (10 * power)) as f64).ceil();
    (0.0..=i64::MAX as f64)
        .contains(&bytes)
        .then_some(bytes as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_sizes_and_refuses_the_rest() {
        assert_eq!(parse_size("1000"), Some(1000));
        assert_eq!(parse_size("64M"), Some(64 << 20));
        assert_eq!(parse_size("1.5kib"), Some(1536));
        for bad in ["", "M", "-1", "1X", "1MM", "1e30", "é"] {
            assert_eq!(parse_size(bad), None, "{bad}");
        }
        assert_eq!(Size(2 << 30).to_string(), "2 GiB");
    }
}
