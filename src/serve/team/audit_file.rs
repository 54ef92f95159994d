//! The audit log's current file, and how much of it each tenant has filled.

use std::collections::{HashMap, HashSet};
use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::sync::Arc;

use crate::os::server::inode;

pub(super) struct AuditFile {
    pub file: Arc<File>,
    /// The tenants that have been refused for filling their share.
    pub refused: HashSet<String>,
    /// As it was opened.
    metadata: Metadata,
    length: u64,
    bytes_by_tenant: HashMap<String, u64>,
    /// Whether the last line was cut short, by a full disk for instance.
    is_torn: bool,
}

impl AuditFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().create(true).append(true).open(path)?;
        let metadata = file.metadata()?;
        let mut opened = Self {
            file: file.into(),
            refused: HashSet::new(),
            length: metadata.len(),
            metadata,
            bytes_by_tenant: HashMap::new(),
            is_torn: false,
        };
        // The operator may let the server append to the log without reading it.
        if opened.metadata.is_file()
            && let Ok(earlier) = File::open(path)
        {
            opened.count_lines(earlier)?;
        }
        Ok(opened)
    }

    fn count_lines(&mut self, file: File) -> io::Result<()> {
        let (mut lines, mut line) = (BufReader::new(file), Vec::new());
        while lines.read_until(b'\n', &mut line)? > 0 {
            // The second field is the tenant, and neither it nor the time holds a quote.
            if let Some(tenant) = line.split(|&byte| byte == b'"').nth(7) {
                self.count(&String::from_utf8_lossy(tenant), line.len());
            }
            self.is_torn = !line.ends_with(b"\n");
            line.clear();
        }
        Ok(())
    }

    /// Whether the file has been truncated, or moved away from `path`.
    pub fn was_rotated(&self, path: &Path) -> bool {
        let is_same =
            |now: Metadata| inode(&now) == inode(&self.metadata) && now.len() >= self.length;
        self.metadata.is_file() && !path.metadata().is_ok_and(is_same)
    }

    pub fn bytes_of(&self, tenant: &str) -> u64 {
        self.bytes_by_tenant.get(tenant).copied().unwrap_or(0)
    }

    pub fn append(&mut self, tenant: &str, line: &str) -> io::Result<()> {
        let line = format!("{}{line}\n", if self.is_torn { "\n" } else { "" });
        let written = (&*self.file).write_all(line.as_bytes());
        self.is_torn = written.is_err();
        // A pipe or a terminal does not fill up, and cannot be rotated.
        if written.is_ok() && self.metadata.is_file() {
            self.length += line.len() as u64;
            self.count(tenant, line.len());
        }
        written
    }

    fn count(&mut self, tenant: &str, bytes: usize) {
        *self.bytes_by_tenant.entry(tenant.into()).or_default() += bytes as u64;
    }
}
