//! Finds the files that a glob such as `sales/*.csv` names. The glob crate's own search would read
//! folders without asking the guard.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::{metadata, tree};
use crate::error::{Failed, FailureKind};
use crate::guard::Guard;

/// Whether `path` has wildcards. A file may still have just that name.
pub(crate) fn is_pattern(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '['])
}

/// The files that `pattern` matches, in the order of their names. Hidden ones need their dot spelled
/// out, and folders are left out.
pub(crate) fn matching(guard: &Guard, pattern: &Path) -> Result<Vec<PathBuf>, Failed> {
    let options = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    let is_folder = |path: &PathBuf| metadata(guard, path).is_ok_and(|it| it.is_dir());
    let (mut found, mut has_matched) = (vec![PathBuf::new()], false);
    for part in pattern {
        if part == "**" {
            return Err(Failed::new(
                FailureKind::Usage,
                "** is not supported; write a * for each level of folders",
            ));
        }
        if has_matched {
            found.retain(is_folder);
        }
        let wildcards = Pattern::new(&part.to_string_lossy())
            .ok()
            .filter(|_| is_pattern(part.as_ref()));
        let Some(wildcards) = wildcards else {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        for folder in std::mem::take(&mut found) {
            guard.check()?;
            let listed = if folder.as_os_str().is_empty() {
                Path::new(".")
            } else {
                &folder
            };
            let mut names = tree::names_in(guard, listed)?;
            names.retain(|name| {
                name == part || wildcards.matches_with(&name.to_string_lossy(), options)
            });
            found.extend(names.iter().map(|name| folder.join(name)));
        }
        has_matched = true;
    }
    // A link that leads nowhere, or out of the root, stays in, so that opening it reports that.
    found.retain(|path| !is_folder(path) && tree::status(guard, path).is_ok());
    found.sort();
    Ok(found)
}
