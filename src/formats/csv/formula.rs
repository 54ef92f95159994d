//! Text that a spreadsheet would run. An export puts an apostrophe before it, and an import takes
//! that off again.

/// Text that has apostrophes before a formula gets one more, so that it too comes back as it was.
#[inline]
pub(crate) fn needs_guard(text: &[u8]) -> bool {
    matches!(text, [b'=' | b'+' | b'-' | b'@' | b'\'' | ..=b' ', ..]) && {
        let apostrophes = text.iter().take_while(|&&byte| byte == b'\'').count();
        is_formula(text[apostrophes..].trim_ascii())
    }
}

pub(crate) fn is_guarded(text: &[u8]) -> bool {
    text.starts_with(b"'") && needs_guard(text)
}

fn is_formula(text: &[u8]) -> bool {
    let is_number = || str::from_utf8(text).is_ok_and(|text| text.parse::<f64>().is_ok());
    match text {
        [b'=', _, ..] => true,
        [b'@', rest @ ..] => computes(rest),
        [b'+' | b'-', rest @ ..] => {
            (rest.first().is_some_and(u8::is_ascii_alphabetic) || computes(rest)) && !is_number()
        }
        _ => false,
    }
}

/// Whether it has a call, a link to a program or arithmetic, unlike a phone number or a bullet point.
fn computes(text: &[u8]) -> bool {
    let has = |wanted: &[u8]| text.iter().any(|byte| wanted.contains(byte));
    let is_step = |bytes: &[u8]| match *bytes {
        [before, b'(', _] => before.is_ascii_alphabetic(),
        [before, b'+' | b'*' | b'^' | b'=' | b'!', after] => {
            (before.is_ascii_alphanumeric() || b")'".contains(&before))
                && after.is_ascii_alphanumeric()
        }
        _ => false,
    };
    let is_arithmetic =
        has(b"+*^") && has(b"0123456789") && !text.iter().any(u8::is_ascii_alphabetic);
    has(b"|") && has(b"!")
        || has(b"(") && has(b"\"")
        || is_arithmetic
        || text.windows(3).any(is_step)
}
