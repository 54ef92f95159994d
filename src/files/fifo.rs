//! Opening a named pipe waits for its other end. This wait can be stopped.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use super::{Access, Place};
use crate::error::Failed;

pub(super) fn is_fifo(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.file_type().is_fifo())
}

pub(super) fn open(place: &Place<'_>, access: Access) -> Result<File, Failed> {
    place.act(
        "open",
        |root, path| {
            let (root, path) = (root.try_clone()?, path.to_owned());
            waiting(place, move || access.open_in(&root, &path))
        },
        |path| {
            let path = path.to_owned();
            waiting(place, move || access.open(&path))
        },
    )
}

fn waiting(
    place: &Place<'_>,
    open: impl FnOnce() -> io::Result<File> + Send + 'static,
) -> io::Result<File> {
    let (sender, opened) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(open()))?;
    loop {
        if let Ok(file) = opened.recv_timeout(Duration::from_millis(10)) {
            return file;
        }
        if let Err(stop) = place.guard.check() {
            // Being both ends for a moment lets the waiting thread finish.
            let both_ends =
                |root: &cap_std::fs::Dir, path: &Path| Access::Update.open_in(root, path);
            let _ = place.act("open", both_ends, |path| Access::Update.open(path));
            return Err(stop.into());
        }
    }
}
