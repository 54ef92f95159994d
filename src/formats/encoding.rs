//! Works out a text's encoding, and converts it to UTF-8.

use std::io::{Read, Write};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::content::{BLOCK_BYTES, Content};
use super::notes::{Notes, refusal};
use crate::error::{Failed, FailureKind};
use crate::files::{self, File, temporary_write_failed};

impl Content {
    /// Converts text to UTF-8 from the encoding `label`, or else from the one that it seems to have.
    pub fn decode(&mut self, label: Option<&str>, notes: &mut Notes) -> Result<(), Failed> {
        let unknown =
            |label| Failed::new(FailureKind::Usage, format!("unknown encoding \"{label}\""));
        let encoding = match label {
            Some(label) => encoding_named(label).ok_or_else(|| unknown(label))?,
            None => match self.guess_encoding()? {
                None => return Ok(()),
                Some(encoding) if encoding == UTF_8 => UTF_8,
                Some(encoding) => {
                    notes.say(format_args!(
                        "read as {} text (--encoding NAME chooses another)",
                        encoding.name()
                    ));
                    encoding
                }
            },
        };
        let file = self.transcode(encoding)?;
        self.replace_with(file)
    }

    /// `None` for sound UTF-8, and UTF-8 for text that is UTF-8 but for some bytes.
    fn guess_encoding(&self) -> Result<Option<&'static Encoding>, Failed> {
        let head = self.head(4096)?;
        if head.starts_with(b"\xff\xfe\0\0") || head.starts_with(b"\0\0\xfe\xff") {
            return Err(refusal(
                &self.name,
                "UTF-32 text is not supported; save it as UTF-8",
            ));
        }
        let marked = Encoding::for_bom(&head).map(|(encoding, _)| encoding);
        if let Some(encoding) = marked
            .or_else(|| unmarked_utf16(&head))
            .filter(|&encoding| encoding != UTF_8)
        {
            return Ok(Some(encoding));
        }
        if head.iter().filter(|&&byte| byte < 8).count() > head.len() / 4 + 4 {
            return Err(refusal(
                &self.name,
                "not CSV, TSV, JSON, xlsx or Parquet: it looks like another binary format",
            ));
        }
        let Some(fault) = self.first_invalid_utf8()? else {
            return Ok(None);
        };
        let sample = self.bytes_at(fault.saturating_sub(32 << 10), 256 << 10)?;
        let (mut sound, mut broken) = (0, 0);
        for chunk in sample.utf8_chunks() {
            sound += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
            broken += chunk.invalid().len();
        }
        Ok(Some(if marked.is_some() || sound >= broken {
            UTF_8
        } else {
            code_page_of(&sample)
        }))
    }

    fn first_invalid_utf8(&self) -> Result<Option<u64>, Failed> {
        let mut block = vec![0; BLOCK_BYTES];
        let mut at = 0;
        loop {
            let count = self.reader(at).read(&mut block)?;
            match Encoding::utf8_valid_up_to(&block[..count]) {
                0 => return Ok((count > 0).then_some(at)),
                valid => at += valid as u64,
            }
        }
    }

    fn transcode(&self, encoding: &'static Encoding) -> Result<File, Failed> {
        let mut file = files::temporary(&self.guard)?;
        let mut decoder = encoding.new_decoder();
        let (mut reader, mut line) = (self.reader(0), self.first_line);
        // No encoding grows more than threefold, so each block is converted in one call.
        let (mut block, mut text) = (vec![0; BLOCK_BYTES], vec![0; 4 * BLOCK_BYTES]);
        loop {
            let count = reader.read(&mut block)?;
            let (result, _, length) =
                decoder.decode_to_utf8_without_replacement(&block[..count], &mut text, count == 0);
            line += memchr::memchr_iter(b'\n', &text[..length]).count() as u64;
            if result != DecoderResult::InputEmpty {
                let cause = format!(
                    "the text is not valid {}; name its encoding with --encoding",
                    encoding.name()
                );
                return Err(refusal(&format!("{}:{line}", self.name), cause));
            }
            file.write_all(&text[..length])
                .map_err(temporary_write_failed)?;
            if count == 0 {
                return Ok(file);
            }
        }
    }
}

fn encoding_named(label: &str) -> Option<&'static Encoding> {
    let label = match label.to_ascii_lowercase().replace('_', "-").as_str() {
        "latin-1" => "latin1".to_owned(),
        "cp932" => "shift_jis".to_owned(),
        "cp936" => "gbk".to_owned(),
        "cp949" => "euc-kr".to_owned(),
        "cp950" => "big5".to_owned(),
        "utf-8-sig" => "utf-8".to_owned(),
        _ => label.to_owned(),
    };
    Encoding::for_label_no_replacement(label.as_bytes())
}

/// In UTF-16 the separators, at least, have a zero as every second byte.
fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let zeros = |first: usize| {
        head.iter()
            .skip(first)
            .step_by(2)
            .filter(|&&byte| byte == 0)
            .count()
    };
    match (zeros(0), zeros(1)) {
        (even, odd) if odd > head.len() / 8 && odd > 8 * even + 1 => Some(UTF_16LE),
        (even, odd) if even > head.len() / 8 && even > 8 * odd + 1 => Some(UTF_16BE),
        _ => None,
    }
}

fn code_page_of(sample: &[u8]) -> &'static Encoding {
    // A sample may begin inside a character, but a line does not.
    let start = sample
        .iter()
        .position(|&byte| byte < b'0')
        .filter(|_| sample.len() > 32 << 10);
    let sample = &sample[start.unwrap_or(0)..];
    // Signs beside numbers, such as a pound's, would pass for another alphabet's letters.
    let is_sign = |at: usize| {
        let (before, after) = (
            at.checked_sub(1).map_or(b' ', |at| sample[at]),
            *sample.get(at + 1).unwrap_or(&b' '),
        );
        matches!(sample[at], 0x80 | 0xa0..=0xbf)
            && before < b'@'
            && (after < b'@' || before.is_ascii_digit() && after.is_ascii())
    };
    let words: Vec<u8> = (0..sample.len())
        .map(|at| if is_sign(at) { b' ' } else { sample[at] })
        .collect();
    // A few lone accents are too little to overrule the commonest code page.
    let is_western = |byte: &u8| !matches!(byte, 0x81..=0x84 | 0x86..=0x90 | 0x98..=0xbf | 0xd0 | 0xdd | 0xde | 0xf0 | 0xfd | 0xfe);
    let is_scant = words.iter().filter(|byte| !byte.is_ascii()).count() < 8;
    let has_run = words
        .windows(3)
        .any(|bytes| !bytes.iter().any(u8::is_ascii));
    if is_scant && !has_run && words.iter().all(is_western) {
        return WINDOWS_1252;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&words, false);
    detector.guess(None, Utf8Detection::Deny)
}
