//! A tenant's share of the disk: its folder, its calls' temporary files and its tasks.
//!
//! The `DiskBudget` counts what calls write. What is there already, and what other programs add or
//! remove, is found by measuring the folder between calls.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::guard::{DISK_BLOCK, DiskBudget, Size};
use crate::os::lock;
use crate::serve::problem::{Kind, Problem};

/// The wait between two measurements, as a multiple of the time that one takes.
const REST_FACTOR: u32 = 50;

pub(in crate::serve) struct DiskShare {
    pub budget: Arc<DiskBudget>,
    folder: PathBuf,
    most_task_bytes: u64,
    task_bytes: Mutex<u64>,
    activity: Mutex<Activity>,
}

#[derive(Default)]
struct Activity {
    calls: usize,
    next_measurement: Option<Instant>,
}

/// While a call runs, the count holds temporary files that no measurement would find.
pub(in crate::serve) struct InUse<'a>(&'a DiskShare);

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        lock(&self.0.activity).calls -= 1;
    }
}

impl DiskShare {
    pub fn new(folder: PathBuf, most: u64, most_task_bytes: u64) -> Self {
        Self {
            budget: DiskBudget::new(most, "--tenant-disk"),
            folder,
            most_task_bytes,
            task_bytes: Mutex::default(),
            activity: Mutex::default(),
        }
    }

    /// Begins a call, first measuring the folder if that is due and no other call is running.
    pub fn begin_call(&self) -> InUse<'_> {
        let mut activity = lock(&self.activity);
        let start = Instant::now();
        if activity.calls == 0 && activity.next_measurement.is_none_or(|due| due <= start) {
            let files = bytes_under(&self.folder);
            let tasks = lock(&self.task_bytes);
            self.budget.set_used(files + *tasks);
            activity.next_measurement = Some(start + start.elapsed() * REST_FACTOR);
        }
        activity.calls += 1;
        InUse(self)
    }

    /// Refuses to commit a write that grew a file into the last eighth of the share. That much
    /// stays free for journals, so a full tenant can still delete, and for sorting.
    pub fn check_room_to_keep(&self) -> Result<(), Problem> {
        let most = self.budget.limit();
        if self.budget.used() <= most - most / 8 {
            return Ok(());
        }
        Err(Problem::from(self.budget.refusal())
            .suggest("Delete rows or drop tables, and new rows will use their space."))
    }

    /// Notes a change in what the tenant has in the task store.
    pub fn count_tasks(&self, added: u64, removed: u64) {
        let mut bytes = lock(&self.task_bytes);
        let after = (*bytes + added).saturating_sub(removed);
        self.budget
            .record(std::mem::replace(&mut bytes, after), after);
    }

    /// How many bytes of its tasks would have to go for `bytes` more to fit.
    pub fn task_shortfall(&self, bytes: u64) -> u64 {
        (*lock(&self.task_bytes) + bytes).saturating_sub(self.most_task_bytes)
    }

    pub fn check_room_for_tasks(&self, bytes: u64) -> Result<(), Problem> {
        if self.task_shortfall(bytes) > 0 {
            let most = Size(self.most_task_bytes);
            let message =
                format!("over this tenant's share of {most} in the task store (--tenant-tasks)");
            return Err(Problem::new(Kind::Limit, message)
                .suggest("Ask for smaller results, or try again later."));
        }
        match self.budget.used() + bytes > self.budget.limit() {
            true => Err(self.budget.refusal().into()),
            false => Ok(()),
        }
    }
}

/// Every entry counts as at least a block. Links are not followed.
fn bytes_under(folder: &Path) -> u64 {
    let (mut bytes, mut folders) = (0, vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let Ok(file) = entry.metadata() else { continue };
            bytes += file.len().max(1).next_multiple_of(DISK_BLOCK);
            folders.extend(file.is_dir().then(|| entry.path()));
        }
    }
    bytes
}
