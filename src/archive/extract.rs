//! Extracting members, or showing how they would be.

use super::Job;
use super::destination::{Destination, Member};
use crate::error::Failed;
use crate::files::tree::Kind;
use crate::schema::listed;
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

/// A hand-made SQL archive may hold numbers.
const AS_BYTES: &str = "iif(typeof(data)='blob', data, CAST(data AS TEXT))";

impl Job<'_> {
    pub(super) fn extract(&mut self) -> Result<(), Failed> {
        let members = self.chosen_members()?;
        if self.options.dry_run {
            return self.dry_run(&members);
        }
        let mut destination = Destination::open(self.guard(), self.options.folder)?;
        let columns = sql!(
            "CAST(name AS TEXT), mode, mtime, sz, ",
            self.contents(AS_BYTES)
        );
        self.each_row(&self.select(columns, &members), |job, row| {
            let member = Member::of(row)?;
            if destination.extract(&member)? && member.kind != Kind::Link && job.options.verbose {
                job.print(sql!(job.prefix(), member.name))?;
            }
            Ok(())
        })?;
        destination.finish()
    }

    /// The SQL that unpacks a member, whose `stored` data an SQL archive may have compressed.
    fn contents(&self, stored: &str) -> String {
        match self.is_zip {
            true => "data".into(),
            false => format!("sqlar_uncompress({stored}, sz)"),
        }
    }

    pub(super) fn prefix(&self) -> Vec<u8> {
        self.options
            .folder
            .map_or_else(Vec::new, |folder| sql!(folder, "/"))
    }

    fn dry_run(&mut self, members: &[u8]) -> Result<(), Failed> {
        let (data, table) = (self.contents("data"), self.table());
        let shown = AS_SQL.replace("{data}", &data).replace("{table}", table);
        let (before, after) = shown.split_once("{members}").unwrap_or_default();
        let path = sql!(quote_text(self.prefix()), "||name");
        let arguments = sql!(path, ",quote(", data, "),mode,mtime");
        let call = sql!("format('writefile(%Q,%s,%0o,%d)',", arguments, ")");
        for (number, pass) in (1..).zip(PASSES) {
            let (traces, names) = (self.options.debug, self.options.verbose && number == 1);
            let columns = [traces.then(|| call.clone()), names.then(|| path.clone())];
            let columns = listed(columns.into_iter().flatten(), "||char(10)||");
            if traces {
                self.print(format!("*** BEGIN PASS {number} ***"))?;
            }
            if number == 1 {
                self.print(sql!(before, members, after))?;
            }
            if !columns.is_empty() {
                let chosen = sql!("(", members, ") AND ", pass, " AND name NOT GLOB '*../*'");
                let query = self.select(columns, &chosen);
                self.each_row(&query, |job, row| job.print(row.value(0).bytes()))?;
            }
            if traces {
                self.print(format!("*** END PASS {number} ***"))?;
            }
        }
        Ok(())
    }
}
