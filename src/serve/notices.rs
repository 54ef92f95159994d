//! What opening a database did to its files, kept until a reply has told a client.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::stamp::Stamp;
use crate::Context;
use crate::guard::with_suffix;
use crate::os::lock;

#[derive(Default)]
pub(super) struct Notices(Mutex<HashMap<PathBuf, OfDatabase>>);

#[derive(Default)]
struct OfDatabase {
    untold: Vec<String>,
    /// The WAL as a call last left it. A connection that only reads cannot checkpoint, so the next
    /// one replays the same frames, and that is no news.
    wal: Option<Stamp>,
}

impl Notices {
    /// Notes what was done in opening `context` on the database at `path`.
    pub fn opened(&self, path: &Path, context: &Context) {
        let recovery = context.recovery();
        let is_news = match recovery.frames_replayed {
            0 => !recovery.is_clean(),
            _ => self.saw_wal(path),
        };
        let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
        let strays = context.stray_log_segments().iter().filter_map(|stray| {
            let (found, kept) = (name(&stray.path), name(stray.kept_as.as_ref()?));
            Some(format!(
                "Notice: \"{found}\" belongs to no database; kept as \"{kept}\""
            ))
        });
        for notice in strays.chain(is_news.then(|| format!("Recovered: {recovery}."))) {
            lock(&self.0)
                .entry(path.into())
                .or_default()
                .untold
                .push(notice);
        }
    }

    /// Notes the state of the database's WAL, and returns whether that is new.
    pub fn saw_wal(&self, path: &Path) -> bool {
        Stamp::of(&with_suffix(path, "-wal")).is_some_and(|wal| {
            let mut all = lock(&self.0);
            let known = &mut all.entry(path.into()).or_default().wal;
            known.replace(wal) != *known
        })
    }

    pub fn take(&self, path: &Path) -> Vec<String> {
        let mut all = lock(&self.0);
        all.get_mut(path)
            .map(|known| std::mem::take(&mut known.untold))
            .unwrap_or_default()
    }
}
