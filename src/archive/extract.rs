//! Extracting members, or showing how they would be.

use super::Job;
use super::destination::{Destination, Member};
use crate::error::Failed;
use crate::files::tree::Kind;
use crate::sql::{quote_text, sql};

/// The statement that a dry run shows: run once for each `$pass`, it extracts the same files.
const AS_SQL: &str = r"WITH dest(dpath,dlen) AS (
  SELECT realpath($dir) || '/',
  1+length(realpath($dir))
)
SELECT
    ($dir || name),
    CASE $dryrun
      WHEN 0 THEN writefile($dir||name, {data}, mode, mtime)
      WHEN 1 THEN 0
      ELSE shell_putsnl(format('writefile(%Q,%s,%0o,%d)',$dir||name,quote({data}),mode,mtime)) IS NULL
      END
  FROM dest CROSS JOIN {table}
 WHERE ({members})
   AND (CASE $pass WHEN 0 THEN (mode&0xf000)<>0xa000
                   WHEN 1 THEN (mode&0xf000)=0xa000
                   ELSE data IS NULL END)
   AND dpath=substr(realpath($dir||name),1,dlen)
   AND name NOT GLOB '*..[/\]*'
";

/// What each pass of that statement writes: files and folders, links, and the folders' times.
const PASSES: [&str; 3] = [
    "(mode&0xf000) IS NOT 0xa000",
    "(mode&0xf000)=0xa000",
    "data IS NULL",
];

impl Job<'_> {
    pub(super) fn extract(&mut self) -> Result<(), Failed> {
        let members = self.chosen_members()?;
        if self.options.dry_run {
            return self.dry_run(&members);
        }
        let mut destination = Destination::open(self.guard(), self.options.folder)?;
        let columns = format!(
            "CAST(name AS TEXT), mode, mtime, sz, {}",
            self.contents_as_bytes()
        );
        let query = sql!(
            "SELECT ",
            columns,
            " FROM ",
            self.table(),
            " WHERE ",
            members
        );
        self.each_row(&query, |job, row| {
            let member = Member::of(row)?;
            if destination.extract(&member)? && member.kind != Kind::Link && job.options.verbose {
                job.print(sql!(job.prefix(), member.name))?;
            }
            Ok(())
        })?;
        destination.finish()
    }

    fn contents(&self) -> &'static str {
        if self.is_zip {
            "data"
        } else {
            "sqlar_uncompress(data, sz)"
        }
    }

    /// A hand-made SQL archive may hold numbers.
    fn contents_as_bytes(&self) -> &'static str {
        if self.is_zip {
            "data"
        } else {
            "sqlar_uncompress(iif(typeof(data)='blob', data, CAST(data AS TEXT)), sz)"
        }
    }

    pub(super) fn prefix(&self) -> Vec<u8> {
        self.options
            .folder
            .map_or_else(Vec::new, |folder| sql!(folder, "/"))
    }

    fn dry_run(&mut self, members: &[u8]) -> Result<(), Failed> {
        let shown = AS_SQL
            .replace("{data}", self.contents())
            .replace("{table}", self.table());
        let (before, after) = shown.split_once("{members}").unwrap_or_default();
        let path = sql!(quote_text(self.prefix()), "||name");
        let call = sql!(
            "format('writefile(%Q,%s,%0o,%d)',",
            path,
            ",quote(",
            self.contents(),
            "),mode,mtime)"
        );
        for (number, pass) in (1..).zip(PASSES) {
            let (traces, names) = (self.options.debug, self.options.verbose && number == 1);
            let columns = [(traces, &call[..]), (names, &path[..])]
                .into_iter()
                .filter_map(|(wanted, column)| wanted.then_some(column));
            let columns = columns.collect::<Vec<_>>().join(&b"||char(10)||"[..]);
            if traces {
                self.print(format!("*** BEGIN PASS {number} ***"))?;
            }
            if number == 1 {
                self.print(sql!(before, members, after))?;
            }
            if !columns.is_empty() {
                let query = sql!(
                    "SELECT ",
                    columns,
                    " FROM ",
                    self.table(),
                    " WHERE (",
                    members,
                    ") AND ",
                    pass,
                    " AND name NOT GLOB '*../*'"
                );
                self.each_row(&query, |job, row| job.print(row.value(0).bytes()))?;
            }
            if traces {
                self.print(format!("*** END PASS {number} ***"))?;
            }
        }
        Ok(())
    }
}
