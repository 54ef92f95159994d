//! The words by which people mark a comment, a total, a note or a column.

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

#[inline]
pub(crate) fn is_total_label(text: &[u8]) -> bool {
    const WORDS: [&str; 22] = [
        "total",
        "totals",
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
    let ends_in_total = || {
        text.trim_ascii_end()
            .rsplit(|&byte| byte == b' ')
            .next()
            .is_some_and(|word| starts_with_word(word, "total"))
    };
    text.first().is_some_and(|first| !first.is_ascii_digit())
        && text.len() <= 40
        && (WORDS.iter().any(|word| starts_with_word(text, word)) || ends_in_total())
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
