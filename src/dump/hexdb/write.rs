//! Writes the hexadecimal text.

use std::io::Write;

use super::BYTES_PER_LINE;
use crate::engine::inspect::Image;
use crate::error::Failed;
use crate::guard::Guard;
use crate::text::hex_pair;

/// Writes `image`, whose pages are `page_size` bytes long, under the file name `name`.
pub(crate) fn write_hex(
    image: &mut dyn Image,
    page_size: usize,
    name: &str,
    guard: &Guard,
    out: &mut dyn Write,
) -> Result<(), Failed> {
    let size = image.size().next_multiple_of(page_size as u64);
    writeln!(out, "| size {size} pagesize {page_size} filename {name}")?;
    let mut page = vec![0; page_size];
    let mut text = Vec::new();
    for (number, offset) in (1u64..).zip((0..size).step_by(page_size)) {
        guard.check()?;
        guard.report_progress(offset, size);
        image.read_at(offset, &mut page)?;
        text.clear();
        for (index, bytes) in page.chunks(BYTES_PER_LINE).enumerate() {
            if bytes.iter().any(|&byte| byte != 0) {
                write!(text, "|  {:5}:", index * BYTES_PER_LINE)?;
                spell(bytes, &mut text);
            }
        }
        if !text.is_empty() {
            writeln!(out, "| page {number} offset {offset}")?;
            out.write_all(&text)?;
        }
    }
    Ok(writeln!(out, "| end {name}")?)
}

fn spell(bytes: &[u8], text: &mut Vec<u8>) {
    for &byte in bytes {
        let [high, low] = hex_pair(byte);
        text.extend_from_slice(&[b' ', high, low]);
    }
    text.extend_from_slice(b"   ");
    // The format hides quotes, braces and backslashes, so that it can stand inside a script.
    text.extend(bytes.iter().map(|&byte| match byte {
        b'"' | b'\\' | b'{' | b'}' => b'.',
        b' '..=b'~' => byte,
        _ => b'.',
    }));
    text.push(b'\n');
}
