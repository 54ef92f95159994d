//! `-safe`, `-readonly`, `-root`, the budgets and recovery, on the real program.

#![cfg(unix)]

#[path = "../common/mod.rs"]
mod common;

mod budgets;
mod disk;
mod locks;
mod readonly;
mod recovery;
mod root;
mod safe;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const ENDLESS: &str = "with recursive n(i) as (select 1 union all select i + 1 from n)";

/// Every entry under `folder` but `except`, with what it holds. Links are not followed.
fn snapshot(folder: &Path, except: Option<&Path>) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut entries = BTreeMap::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let (path, kind) = (entry.path(), entry.file_type().unwrap());
        if Some(&*path) == except {
            continue;
        }
        if kind.is_dir() {
            entries.extend(snapshot(&path, except));
        }
        let content = kind.is_file().then(|| std::fs::read(&path).unwrap());
        entries.insert(path, content.unwrap_or_default());
    }
    entries
}
