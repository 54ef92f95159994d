//! Counts, sizes and times as people read them.

use std::time::Duration;

/// `5,000`
pub(crate) fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 row`, `5,000 rows`
pub(crate) fn counted(number: u64, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", grouped(number))
}

/// `17 bytes`, `2 KB`, `1.5 MB`
pub(crate) fn size(bytes: u64) -> String {
    let mut amount = bytes as f64;
    let mut unit = None;
    for larger in ["KB", "MB", "GB"] {
        if amount < 1024.0 {
            break;
        }
        amount /= 1024.0;
        unit = Some(larger);
    }
    match unit {
        None => counted(bytes, "byte"),
        Some(unit) if unit == "KB" || amount >= 10.0 => format!("{amount:.0} {unit}"),
        Some(unit) => format!("{} {unit}", (amount * 10.0).round() / 10.0),
    }
}

/// `0.4 ms`, `37 ms`, `2.5 s`, `3 min 05 s`
pub(crate) fn duration(time: Duration) -> String {
    let seconds = time.as_secs_f64();
    match time.as_millis() {
        ..10 => format!("{:.1} ms", (seconds * 1000.0).max(0.1)),
        millis @ 10..1000 => format!("{millis} ms"),
        1000..60_000 => format!("{seconds:.1} s"),
        _ => format!("{} min {:02} s", time.as_secs() / 60, time.as_secs() % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_grouped_and_agree_with_their_noun() {
        assert_eq!(counted(0, "row"), "0 rows");
        assert_eq!(counted(1, "row"), "1 row");
        assert_eq!(counted(999, "row"), "999 rows");
        assert_eq!(counted(1_234_567, "row"), "1,234,567 rows");
    }

    #[test]
    fn sizes_and_times_take_a_fitting_unit() {
        assert_eq!(size(17), "17 bytes");
        assert_eq!(size(2056), "2 KB");
        assert_eq!(size(3 << 19), "1.5 MB");
        assert_eq!(size(64 << 20), "64 MB");
        assert_eq!(duration(Duration::from_micros(420)), "0.4 ms");
        assert_eq!(duration(Duration::from_millis(37)), "37 ms");
        assert_eq!(duration(Duration::from_millis(2500)), "2.5 s");
        assert_eq!(duration(Duration::from_secs(185)), "3 min 05 s");
    }
}
