//! The words by which people mark a comment, a total, a note, a unit or a column.

use super::number::CURRENCY_SIGNS;

const DOS_END_OF_FILE: u8 = 0x1a;

pub(crate) fn is_comment(first_cell: &[u8]) -> bool {
    matches!(
        first_cell,
        [b'#', b' ' | b'#', ..]
            | [b'/', b'/', b' ', ..]
            | [b'`', b'`', b'`', ..]
            | [DOS_END_OF_FILE]
    )
}

fn starts_with_word(text: &[u8], word: &str) -> bool {
    let Some((start, rest)) = text.split_at_checked(word.len()) else {
        return false;
    };
    start.eq_ignore_ascii_case(word.as_bytes())
        && !rest.first().is_some_and(u8::is_ascii_alphanumeric)
}

const TOTAL_WORDS: [&str; 23] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "overall",
    "average",
    "mean",
    "summe",
    "gesamt",
    "gesamtsumme",
    "gesamtergebnis",
    "insgesamt",
    "totaal",
    "totale",
    "totalt",
    "somme",
    "suma",
    "summa",
    "razem",
    "Итого",
    "合计",
    "合計",
];

/// Whether `text` is just a word such as "Total".
#[inline]
pub(crate) fn is_total_label(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    let word = text.strip_suffix(b":").unwrap_or(text);
    word.first().is_some_and(|first| !first.is_ascii_digit())
        && word.len() <= 14
        && TOTAL_WORDS
            .iter()
            .any(|known| known.as_bytes().eq_ignore_ascii_case(word))
}

const UNITS: &str = "kg g mg t lb lbs oz m km cm mm mi ft m2 m3 s ms sec min h hours days years l ml L \
    mol mmol mph V W kW kWh kwh Hz hz Pa hPa kPa bar ppm MB GB mb gb pcs count \
    EUR USD GBP CHF JPY";

fn in_brackets(text: &str) -> Option<&str> {
    text.strip_prefix(['(', '['])?.strip_suffix([')', ']'])
}

/// Such as `kg`, `(km/h)`, `$` or `°C`.
pub(crate) fn is_unit(text: &str) -> bool {
    let text = in_brackets(text).unwrap_or(text);
    let is_sign = |c| "%°µ²³".contains(c) || CURRENCY_SIGNS.contains(c);
    let has_sign = text.contains(is_sign) && !text.contains(|c: char| c.is_ascii_digit());
    text.len() <= 16
        && (has_sign
            || UNITS
                .split(' ')
                .any(|unit| text.split('/').next() == Some(unit)))
}

/// Whether `text` may stand in a row of units.
pub(crate) fn fits_units_row(text: &str) -> bool {
    let is_label = ["-", "unit", "units"]
        .iter()
        .any(|word| word.eq_ignore_ascii_case(text));
    is_unit(text) || is_label || in_brackets(text).is_some()
}

/// Whether `text` only rules off a header: a line of dashes, or the field codes of Qualtrics.
pub(crate) fn is_rule(text: &str) -> bool {
    text.len() > 2 && text.bytes().all(|byte| b"-=:+".contains(&byte))
        || text.starts_with("{\"ImportId\"")
}

pub(crate) fn is_prose(text: &[u8]) -> bool {
    text.iter().any(|byte| b" :".contains(byte))
        && text
            .iter()
            .any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
}

#[inline]
pub(crate) fn opens_a_note(text: &[u8]) -> bool {
    const WORDS: [&str; 8] = [
        "source",
        "sources",
        "note",
        "notes",
        "generated",
        "exported",
        "end of",
        "quelle",
    ];
    match text.first() {
        Some(b'(' | b'*' | 0xc2) => is_prose(text),
        Some(first) if first.is_ascii_alphabetic() => {
            WORDS.iter().any(|word| starts_with_word(text, word)) && is_prose(text)
        }
        _ => false,
    }
}

const COLUMN_WORDS: &str = "account action address adresse age amount answer area artist author \
    body brand category city class client code color colour column comment company contact content \
    country customer date department description detail district domain email employee event field \
    file first firstname gender genre group id item data key kind label land language last lastname \
    level link location message model month name nom nombre note number ort owner path pays person \
    phone place position price product project province question region result role sex site size \
    source stadt state status street subject summary surname tag task team term text time title \
    topic town type unit url user username value ville vorname word year";

/// Whether `text` has a word that often names a column.
pub(crate) fn names_a_column(text: &str) -> bool {
    let is_known = |word: &str| {
        let singular = word.strip_suffix(['s', 'S']).unwrap_or(word);
        (COLUMN_WORDS.split(' '))
            .any(|known| known.eq_ignore_ascii_case(word) || known.eq_ignore_ascii_case(singular))
    };
    text.split(|c: char| !c.is_alphabetic()).any(is_known)
}
