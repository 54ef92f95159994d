//! Names that cannot be guessed, and digests that bind an answer to its question.

use sha2::{Digest, Sha256};

use super::problem::{Kind, Problem};

/// Begins every bearer token, so that one can be recognised in a log.
pub(super) const TOKEN_PREFIX: &str = "litesh_";
const NAME_DIGITS: usize = 64;

/// `text` with anything shaped like a token taken out.
pub(super) fn without_tokens(text: &str) -> String {
    let mut pieces = text.split(TOKEN_PREFIX);
    let mut clean = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_at_checked(NAME_DIGITS) {
            Some((digits, rest)) if digits.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                clean.extend(["[token]", rest]);
            }
            _ => clean.extend([TOKEN_PREFIX, piece]),
        }
    }
    clean
}

/// 256 random bits, in hexadecimal.
pub(super) fn random_name() -> Result<String, Problem> {
    let mut bytes = [0; NAME_DIGITS / 2];
    getrandom::fill(&mut bytes)
        .map_err(|error| Problem::new(Kind::Internal, format!("no random numbers: {error}")))?;
    Ok(hex(&bytes))
}

/// The SHA-256 of `text`, in hexadecimal.
pub(super) fn digest(text: &str) -> String {
    hex(&Sha256::digest(text.as_bytes()))
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|&byte| crate::text::hex_pair(byte));
    digits.map(char::from).collect()
}
