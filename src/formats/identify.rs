//! Which format a file is in.

use std::path::Path;

use super::content::Content;
use super::input::Signature;
use super::json::seems_json;
use super::notes::Notes;
use super::options::{AutoOptions, FileFormat};
use super::reader::text_start;
use crate::error::Failed;
use crate::files::DATABASE_HEADER;

/// Splits a file's name into its stem and the format that its extension names, past any `.gz` or `.zst`.
pub(crate) fn stem_and_format(path: &Path) -> (String, Option<FileFormat>) {
    let is_packed = path.extension().is_some_and(|end| {
        ["gz", "zst", "zstd"]
            .iter()
            .any(|known| end.eq_ignore_ascii_case(known))
    });
    let name = Path::new(
        if is_packed {
            path.file_stem()
        } else {
            path.file_name()
        }
        .unwrap_or_default(),
    );
    let stem = name
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    (
        stem,
        name.extension()
            .and_then(|extension| FileFormat::named(extension.to_str()?)),
    )
}

/// Settles the format, by option, content and extension in that order, and decodes a text.
pub(crate) fn identify(
    content: Content,
    options: &AutoOptions,
    notes: &mut Notes,
) -> Result<(Content, FileFormat), Failed> {
    let head = content.head(16)?;
    let named = stem_and_format(Path::new(&content.name)).1;
    let binary = match (options.format, Signature::of(&head)) {
        _ if head.is_empty() => return Err(notes.refusal("empty file")),
        (Some(format @ (FileFormat::Workbook | FileFormat::Parquet)), _) => Some(format),
        (_, Some(Signature::Zip)) => Some(FileFormat::Workbook),
        (_, Some(Signature::Parquet)) => Some(FileFormat::Parquet),
        (_, Some(_)) => return Err(notes.refusal("it is compressed twice; unpack it first")),
        (None, None) if named == Some(FileFormat::Parquet) => named,
        _ => None,
    };
    if let Some(format) = binary {
        return Ok((content, format));
    }
    refuse_other_formats(&head, notes)?;
    let content = content.decoded(options.encoding.as_deref(), notes)?;
    let start = content.bytes_at(text_start(&content, options)?.offset, 4096)?;
    let format = match (options.format, named, start.trim_ascii_start()) {
        (Some(format), ..) => format,
        (_, Some(format @ (FileFormat::Json | FileFormat::JsonLines)), _) => format,
        (.., text) if options.column_separator.is_none() && seems_json(text) => FileFormat::Json,
        (
            ..,
            [b'<', b'?' | b'!', ..]
            | [b'<', b'h', b't', b'm', b'l', ..]
            | [b'<', b't', b'a', b'b', b'l', b'e', ..],
        ) => {
            return Err(notes.refusal("it is HTML or XML, not CSV, TSV, JSON, xlsx or Parquet"));
        }
        (_, Some(FileFormat::Tsv), _) => FileFormat::Tsv,
        (_, Some(FileFormat::Workbook), _) => {
            notes.say("it is not a workbook, and was read as text");
            FileFormat::Csv
        }
        _ => FileFormat::Csv,
    };
    Ok((content, format))
}

fn refuse_other_formats(head: &[u8], notes: &Notes) -> Result<(), Failed> {
    let cause = match head {
        [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            "it is an old .xls workbook, or has a password; save it as .xlsx without one"
        }
        DATABASE_HEADER => "it is a SQLite database; use ATTACH",
        [b'%', b'P', b'D', b'F', b'-', ..] => "it is a PDF, not a data file",
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => {
            "bzip2 is not supported; read it through \"|bzip2 -dc FILE\""
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            "xz is not supported; read it through \"|xz -dc FILE\""
        }
        [0x89, b'P', b'N', b'G', ..] => "it is an image, not a data file",
        _ => return Ok(()),
    };
    Err(notes.refusal(cause))
}
