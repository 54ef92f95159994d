//! Names that cannot be guessed, and digests that bind an answer to its question.

use sha2::{Digest, Sha256};

use super::problem::{Kind, Problem};

/// 256 random bits, in hexadecimal.
pub(super) fn random_name() -> Result<String, Problem> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| Problem::new(Kind::Internal, format!("no random numbers: {error}")))?;
    Ok(hex(&bytes))
}

/// The SHA-256 of `text`, in hexadecimal.
pub(super) fn digest(text: &str) -> String {
    hex(&Sha256::digest(text.as_bytes()))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
