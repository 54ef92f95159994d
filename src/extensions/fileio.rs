//! Functions that reach files: `readfile`, `writefile`, `realpath`, `lsmode` and `edit`.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use super::compression::read_value;
use super::unless_stopped;
use crate::engine::extend::{Argument, Invocation, Outcome, Reply, fault};
use crate::error::Failed;
use crate::files::tree::{self, Attributes, Kind, Mode, NewFile};
use crate::files::{self, CheckedPath, Reader};
use crate::guard::{Guard, resolve};
use crate::os::{bytes_of, os_text, path_of};
use crate::rows::Value;
use crate::sql::sql;

/// `None` for a file that cannot be opened, where sqlite3 answers NULL.
pub(super) fn contents_of(guard: &Arc<Guard>, path: &Path) -> Result<Option<Vec<u8>>, Failed> {
    let file = match files::open(guard, path) {
        Err(failed) if files::metadata(guard, path).is_ok_and(|entry| entry.is_dir()) => {
            return Err(failed);
        }
        opened => unless_stopped(opened)?,
    };
    let reader = file.map(|file| Reader::new(guard, file, path.to_string_lossy()));
    let read = |reader: Reader| {
        let size = reader.size().unwrap_or(0);
        read_value(guard, reader, size)
    };
    reader.map(read).transpose()
}

pub(super) fn read(call: &Invocation) -> Outcome {
    let name = call.arg(0).text();
    let contents = name.map_or(Ok(None), |name| contents_of(call.guard(), &path_of(name)))?;
    Ok(contents.map_or(Reply::Null, Reply::blob))
}

/// `writefile(NAME, DATA [, MODE [, MTIME]])`. The mode chooses a file, a folder or a link.
pub(super) fn write(call: &Invocation) -> Outcome {
    let [name, data, details @ ..] = call.arguments else {
        return Err(wrong_argument_count());
    };
    if details.len() > 2 {
        return Err(wrong_argument_count());
    }
    let Some(name) = name.text() else {
        return Ok(Reply::Null);
    };
    let (guard, path) = (call.guard(), path_of(name));
    let mode = details.first().map(|mode| Mode(mode.int32() as u32));
    let mode = mode.filter(|mode| mode.0 != 0);
    let attributes = Attributes {
        mode,
        modified: details.get(1).map(Argument::integer),
    };
    let unable = |action: &'static str| {
        move |failed: Failed| failed.reworded(sql!("failed to ", action, ": ", name))
    };
    match mode.map(Mode::kind) {
        Some(Kind::Folder) => {
            tree::write_folder(guard, &path, attributes).map_err(unable("create directory"))?
        }
        Some(Kind::Link) => {
            let target = data.text().filter(|target| !target.is_empty());
            target
                .ok_or_else(wrong_argument_count)
                .and_then(|target| tree::write_link(guard, &path, &path_of(target)))
                .map_err(unable("create symlink"))?;
        }
        _ if !data.is_readable() => return Err(guard.out_of_memory()),
        _ => {
            let contents = data.bytes();
            let file = match NewFile::create(guard, &path, contents.len()) {
                created if details.is_empty() => unless_stopped(created)?,
                created => Some(created.map_err(unable("write file"))?),
            };
            if let Some(file) = file {
                file.fill(contents, attributes)?;
                return Ok(Reply::Integer(contents.len() as i64));
            }
        }
    }
    Ok(Reply::Null)
}

fn wrong_argument_count() -> Failed {
    fault("wrong number of arguments to function writefile()")
}

pub(super) fn real_path(call: &Invocation) -> Outcome {
    let Some(name) = call.arg(0).text() else {
        return Ok(Reply::Null);
    };
    let path = Path::new(".").join(path_of(name));
    let real = resolve(CheckedPath::for_reading(call.guard(), &path)?.path());
    Ok(real.map_or(Reply::Null, |real| Reply::text(bytes_of(&real))))
}

pub(super) fn list_mode(call: &Invocation) -> Outcome {
    Ok(Reply::text(Mode(call.arg(0).int32() as u32).listing()))
}

/// `edit(VALUE [, EDITOR])`: the value as the editor leaves it.
pub(super) fn edit(call: &Invocation) -> Outcome {
    let editor = match call.get(1) {
        Some(editor) => editor.text().map(<[u8]>::to_vec),
        None => std::env::var_os("VISUAL").map(|editor| editor.into_encoded_bytes()),
    };
    let editor = editor.ok_or_else(|| fault("no editor for edit()"))?;
    let original = call.arg(0);
    if original.is_null() {
        return Err(fault("NULL input to edit()"));
    }
    let mut edited = run_editor(call.guard(), &editor, original.bytes())?;
    if matches!(original.value(), Value::Blob(_)) {
        return Ok(Reply::blob(edited));
    }
    // An editor's own idea of line ends is not an edit.
    if memchr::memmem::find(original.bytes(), b"\r\n").is_none() {
        edited.dedup_by(|next, kept| {
            (*kept, *next) == (b'\r', b'\n') && {
                *kept = b'\n';
                true
            }
        });
    }
    Ok(Reply::text(edited))
}

fn run_editor(guard: &Arc<Guard>, editor: &[u8], contents: &[u8]) -> Result<Vec<u8>, Failed> {
    let mut file = files::named_temporary(guard, "")?;
    file.write_all(contents)
        .map_err(|error| Failed::io("edit() could not write the whole file", error))?;
    files::run_on_file(guard, &os_text(editor), file.path())
        .map_err(|failed| failed.unless_stop(|_| fault("EDITOR returned non-zero")))?;
    contents_of(guard, file.path())?
        .ok_or_else(|| fault("edit() cannot reopen temp file after edit"))
}
