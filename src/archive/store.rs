//! Changes to an archive. Each is one transaction, so a failure leaves the archive as it was.

use super::snapshot::Snapshot;
use super::{Job, Operation};
use crate::error::Failed;
use crate::files;
use crate::files::tree::{Kind, Mode};
use crate::guard::LOG_SUFFIXES;
use crate::os::path_of;
use crate::rows::Value;
use crate::sql::{quote_text, sql};

/// The table that the SQL archive format prescribes.
const SQLAR_TABLE: &str = "CREATE TABLE IF NOT EXISTS sqlar(
  name TEXT PRIMARY KEY,  -- name of the file
  mode INT,               -- access permissions
  mtime INT,              -- last modification time
  sz INT,                 -- original file size
  data BLOB               -- compressed content
)";

const SQLAR_CONTENTS: &str = "CASE substr(lsmode(mode),1,1)
      WHEN '-' THEN length(data)
      WHEN 'd' THEN 0
      ELSE -1 END,
    sqlar_compress(data)";

impl Job<'_> {
    pub(super) fn store(&mut self, operation: Operation) -> Result<(), Failed> {
        let stored = self.store_all(operation);
        stored.map_err(|failed| self.report_on_stdout(failed))
    }

    fn store_all(&mut self, operation: Operation) -> Result<(), Failed> {
        self.execute("PRAGMA page_size=512")?;
        // Taken before the transaction, since the archive may be one of these databases.
        let mut snapshots = Vec::new();
        for name in self.options.names.iter().filter(|_| !self.options.dry_run) {
            snapshots.extend(self.snapshots(&self.files_to_store(name, Operation::Insert))?);
        }
        self.in_transaction(|job| {
            if !job.is_zip {
                if operation == Operation::Create {
                    job.execute("DROP TABLE IF EXISTS sqlar")?;
                }
                job.execute(SQLAR_TABLE)?;
            }
            let mut already_stored = Vec::new();
            for snapshot in &snapshots {
                already_stored.push(job.store_snapshot(snapshot)?);
            }
            for name in &job.options.names {
                let mut files = job.files_to_store(name, operation);
                for names in &already_stored {
                    files.extend(sql!(" AND name NOT IN ", names));
                }
                job.store_files(&files)?;
            }
            Ok(())
        })
    }

    pub(super) fn remove(&mut self) -> Result<(), Failed> {
        if self.options.names.is_empty() {
            return Err(Failed::usage("Error: name the members to remove"));
        }
        let members = self.chosen_members()?;
        self.execute(sql!("DELETE FROM ", self.table(), " WHERE ", members, ";"))
            .map_err(|failed| self.report_on_stdout(failed))
    }

    fn execute(&mut self, statement: impl AsRef<[u8]>) -> Result<(), Failed> {
        if self.options.dry_run {
            self.print(statement)
        } else {
            self.database.execute(statement)
        }
    }

    /// sqlite3 reports a failure to change an archive on standard output.
    fn report_on_stdout(&mut self, failed: Failed) -> Failed {
        match !failed.is_stop() && self.print(sql!("ERROR: ", failed.message_bytes())).is_ok() {
            true => failed.silent(),
            false => failed,
        }
    }

    fn in_transaction(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<(), Failed>,
    ) -> Result<(), Failed> {
        if !self.options.dry_run {
            return self.database.all_or_nothing(|| work(self));
        }
        self.print("SAVEPOINT ar;")?;
        work(self)?;
        self.print("RELEASE ar;")
    }

    /// Returns the names that the snapshot stands for, as an SQL list.
    fn store_snapshot(&mut self, snapshot: &Snapshot) -> Result<Vec<u8>, Failed> {
        let logs = LOG_SUFFIXES.map(|suffix| quote_text(sql!(snapshot.name, suffix)));
        let names = sql!("(", quote_text(&snapshot.name), ",", logs.join(&b','), ")");
        // An older journal or WAL would be applied to this copy once both were extracted.
        self.execute(sql!("DELETE FROM ", self.table(), " WHERE name IN ", names))?;
        if self.options.verbose {
            self.print(&snapshot.name)?;
        }
        let row = b"FROM (SELECT ?1 AS name, ?2 AS mode, ?3 AS mtime, ?4 AS data)";
        let mut store = self.database.prepare(self.store_statement(row))?;
        store.bind_all(&[
            Value::Text(&snapshot.name),
            Value::Integer(snapshot.mode),
            Value::Integer(snapshot.modified),
            Value::Blob(&snapshot.contents),
        ])?;
        store.run().map(|()| names)
    }

    fn store_files(&mut self, files: &[u8]) -> Result<(), Failed> {
        if !self.options.dry_run {
            self.check_readable(files)?;
        }
        self.execute(self.store_statement(files))
    }

    /// The statement that stores the rows of `files`, a `FROM` clause.
    fn store_statement(&self, files: &[u8]) -> Vec<u8> {
        let name = if self.options.dry_run && self.options.verbose {
            "shell_putsnl(name)"
        } else {
            "name"
        };
        let (size, contents) = if self.is_zip {
            ("", "data")
        } else {
            ("sz,", SQLAR_CONTENTS)
        };
        let into = format!("{}(name,mode,mtime,{size}data)", self.table());
        let select = format!("  SELECT\n    {name},\n    mode,\n    mtime,\n    {contents}\n");
        sql!("REPLACE INTO ", into, "\n", select, files, ";")
    }

    /// The `FROM` and `WHERE` clauses for the files, folders and links at and below `name`.
    fn files_to_store(&self, name: &[u8], operation: Operation) -> Vec<u8> {
        let folder = self.options.folder.map_or(b"NULL".into(), quote_text);
        let changed = match operation {
            Operation::Update => format!(
                " AND NOT EXISTS(SELECT 1 FROM {} AS mem WHERE mem.name=disk.name AND mem.mtime=disk.mtime AND mem.mode=disk.mode)",
                self.table()
            ),
            _ => String::new(),
        };
        let disk = sql!("  FROM fsdir(", quote_text(name), ",", folder, ") AS disk");
        sql!(disk, "\n  WHERE lsmode(mode) NOT LIKE '?%'", changed)
    }

    /// Names what will be stored, and makes sure that it can be read: `fsdir` gives NULL for a
    /// file that it cannot open, which would go into the archive as if it were empty.
    fn check_readable(&mut self, files: &[u8]) -> Result<(), Failed> {
        let folder = self.prefix();
        let mut found = self.database.prepare(sql!("SELECT name, mode", files))?;
        while found.step()? {
            let name = found.value(0).bytes();
            if Mode(found.value(1).integer().unwrap_or(0) as u32).kind() == Kind::File {
                files::open(self.guard(), &path_of(&sql!(folder, name)))?;
            }
            if self.options.verbose {
                self.print(name)?;
            }
        }
        Ok(())
    }
}
