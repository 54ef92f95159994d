//! Reads dates as people write them, and writes them as ISO 8601 text.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DayOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Date {
    pub iso: String,
    /// The year had two digits, so its century was assumed.
    pub has_short_year: bool,
}

/// Whether `text` already has a form that SQLite's date functions read.
#[inline]
pub(crate) fn is_iso(text: &[u8]) -> bool {
    let fits = |text: &[u8], form: &[u8]| {
        let agrees = |(byte, mark): (&u8, &u8)| {
            if *mark == b'0' {
                byte.is_ascii_digit()
            } else {
                byte == mark
            }
        };
        text.len() == form.len() && text.iter().zip(form).all(agrees)
    };
    let Some((date, time)) = text.split_at_checked(10) else {
        return false;
    };
    let time = match time {
        [] => return fits(date, b"0000-00-00"),
        [b'T' | b' ', time @ .., b'Z'] => time,
        [b'T' | b' ', time @ .., b'+' | b'-', _, _, b':', _, _] | [b'T' | b' ', time @ ..] => time,
        _ => return false,
    };
    let (clock, fraction) = time.split_at(time.len().min(9));
    let is_clock = fits(clock, b"00:00") || fits(clock, b"00:00:00") || fits(clock, b"00:00:00.");
    fits(date, b"0000-00-00") && is_clock && fraction.iter().all(u8::is_ascii_digit)
}

/// Whether the day that an ISO text begins with exists.
pub(crate) fn is_in_calendar(iso: &[u8]) -> bool {
    let day = iso.get(..10).and_then(|day| str::from_utf8(day).ok());
    day.is_some_and(|day| day.parse::<NaiveDate>().is_ok())
}

/// Reads a date with an optional time. `order` settles the forms that begin with two small numbers.
pub(crate) fn parse(text: &str, order: DayOrder) -> Option<Date> {
    if !(6..=48).contains(&text.len()) {
        return None;
    }
    let (day, time) = split_off_time(text);
    let (date, has_short_year) = parse_day(day, order)?;
    let iso = match time {
        None => date.to_string(),
        Some(time) => format!(
            "{date}{}{}",
            if text[day.len()..].starts_with('T') {
                'T'
            } else {
                ' '
            },
            parse_time(time)?
        ),
    };
    Some(Date {
        iso,
        has_short_year,
    })
}

fn split_off_time(text: &str) -> (&str, Option<&str>) {
    let Some(colon) = text.find(':') else {
        return (text, None);
    };
    let day = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    (
        day.trim_end_matches([' ', ',', 'T']),
        Some(&text[day.len()..]),
    )
}

fn parse_day(text: &str, order: DayOrder) -> Option<(NaiveDate, bool)> {
    let mut parts = text
        .split(['/', '-', '.', ' ', ',', '年', '月', '日'])
        .filter(|part| !part.is_empty());
    let (first, second, third) = (parts.next()?, parts.next()?, parts.next()?);
    let is_year = |part: &str| part.len() == 4 && digits(part).is_some();
    let (year, month, day) = match (month_number(first), month_number(second)) {
        _ if parts.next().is_some() || !text.starts_with(char::is_alphanumeric) => return None,
        (Some(month), _) => (third, month, second),
        (_, Some(month)) if is_year(first) => (first, month, third),
        (_, Some(month)) => (third, month, first),
        // Version numbers and codes look like dates that lack their zeros or marks.
        _ if !text.contains(['/', '-', '.', '年']) => return None,
        _ if !text.contains('/') && !is_year(first) && !is_year(third) && text.len() < 8 => {
            return None;
        }
        _ if is_year(first) && text.contains('.') && text.len() < 10 => return None,
        _ if is_year(first) => (first, digits(second)?, third),
        _ if order == DayOrder::DayFirst => (third, digits(second)?, first),
        _ => (third, digits(first)?, second),
    };
    let full_year = match (year.len(), digits(year)?) {
        (4, year @ 1500..=2200 | year @ 9999) => year,
        (2, year @ 69..) => 1900 + year,
        (2, year) => 2000 + year,
        _ => return None,
    };
    let day = ["st", "nd", "rd", "th"]
        .iter()
        .find_map(|suffix| day.strip_suffix(suffix))
        .unwrap_or(day);
    let day = digits(day).filter(|_| day.len() <= 2)?;
    Some((
        NaiveDate::from_ymd_opt(full_year as i32, month, day)?,
        year.len() == 2,
    ))
}

/// Reads `9:05`, `9:05:30.5 PM` or `09:05:30 +0100`.
fn parse_time(text: &str) -> Option<String> {
    let (clock, rest) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit() && c != ':' && c != '.')
            .unwrap_or(text.len()),
    );
    let (hour, minutes) = clock.split_once(':')?;
    let rest = rest.trim_start().to_ascii_uppercase();
    let (hour, zone) = match (
        digits(hour)?,
        rest.strip_prefix("AM"),
        rest.strip_prefix("PM"),
    ) {
        (hour @ 1..=12, Some(zone), _) => (hour % 12, zone),
        (hour @ 1..=12, _, Some(zone)) => (hour % 12 + 12, zone),
        (hour @ 0..=23, None, None) => (hour, rest.as_str()),
        _ => return None,
    };
    let zone = match zone.trim_start().as_bytes() {
        [] => String::new(),
        b"Z" | b"UTC" | b"GMT" => "Z".to_owned(),
        &[sign @ (b'+' | b'-'), a, b] => {
            String::from_utf8(vec![sign, a, b, b':', b'0', b'0']).ok()?
        }
        &[sign @ (b'+' | b'-'), a, b, c, d] | &[sign @ (b'+' | b'-'), a, b, b':', c, d] => {
            String::from_utf8(vec![sign, a, b, b':', c, d]).ok()?
        }
        _ => return None,
    };
    let time = format!("{hour:02}:{minutes}{zone}");
    is_iso(format!("2000-01-01 {time}").as_bytes()).then_some(time)
}

fn digits(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

fn month_number(word: &str) -> Option<u32> {
    let names = |name: &&str| {
        word.len() >= 3
            && name
                .get(..word.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    MONTHS.iter().position(names).map(|index| index as u32 + 1)
}

/// The moment that a spreadsheet means by a count of days.
pub(crate) fn from_serial(days: f64) -> Option<String> {
    let start = NaiveDate::from_ymd_opt(1899, 12, 30)?.and_time(NaiveTime::MIN);
    let elapsed = TimeDelta::try_milliseconds((days * 86_400_000.0).round() as i64)?;
    (61.0..2_958_466.0)
        .contains(&days)
        .then(|| timestamp_text(start + elapsed))
}

/// A date, with its time unless that is midnight.
pub(crate) fn timestamp_text(moment: NaiveDateTime) -> String {
    if moment.time() == NaiveTime::MIN {
        moment.date().to_string()
    } else {
        moment.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::DayOrder::{DayFirst, MonthFirst};
    use super::*;

    #[test]
    fn spellings_become_iso() {
        for (text, order, iso) in [
            ("01/02/2024", DayFirst, "2024-02-01"),
            ("1/2/2024 12:05 AM", MonthFirst, "2024-01-02 00:05"),
            ("31.01.2024 9:05:30", DayFirst, "2024-01-31 09:05:30"),
            ("2024/1/31", DayFirst, "2024-01-31"),
            ("31-Jan-24", MonthFirst, "2024-01-31"),
            ("January 31st, 2024", DayFirst, "2024-01-31"),
            (
                "2024-01-31T09:05:30.25+0100",
                DayFirst,
                "2024-01-31T09:05:30.25+01:00",
            ),
        ] {
            assert_eq!(parse(text, order).expect(text).iso, iso);
            assert!(is_iso(iso.as_bytes()), "{iso}");
        }
        assert_eq!(from_serial(45322.5).as_deref(), Some("2024-01-31 12:00:00"));
    }

    #[test]
    fn other_text_is_no_date() {
        for text in [
            "31/02/2024",
            "1.2.10",
            "2024.1.2",
            "1 2 2024",
            "555-12-1234",
            "10.0.0.1",
            "12:30:00",
            "1/2/2024 25:00",
        ] {
            assert_eq!(parse(text, DayFirst), None, "{text}");
        }
    }
}
