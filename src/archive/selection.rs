//! Turns the member names on the command line into an SQL condition.

use super::Job;
use crate::error::{Failed, FailureKind};
use crate::extensions::without_final_slashes;
use crate::schema::listed;
use crate::sql::{quote_text, sql};

impl Job<'_> {
    /// An SQL condition for the named members and all below them. Each name must match a member.
    pub(super) fn chosen_members(&mut self) -> Result<Vec<u8>, Failed> {
        let names = self.options.names.iter();
        let names = Vec::from_iter(names.map(|name| without_final_slashes(name)));
        if names.is_empty() {
            return Ok(b"1".to_vec());
        }
        let operator = if self.options.glob { " GLOB " } else { " = " };
        for name in &names {
            self.require_member(operator, name)?;
        }
        let each = |term: &dyn Fn(&[u8]) -> Vec<u8>, joint: &str| {
            listed(names.iter().map(|name| term(name)), joint)
        };
        let exact = match self.options.glob {
            true => each(&|name| sql!("name GLOB ", quote_text(name)), " OR "),
            false => sql!("name IN(", each(&|name| quote_text(name), ", "), ")"),
        };
        let below = |name: &[u8]| {
            let characters = name.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() + 1;
            let start = format!("substr(name,1,{characters})");
            sql!(start, operator, quote_text(sql!(name, "/")))
        };
        let below = sql!("name GLOB '*/*' AND (", each(&below, " OR "), ")");
        Ok(sql!("(", exact, " OR (", below, ")) "))
    }

    fn require_member(&mut self, operator: &str, name: &[u8]) -> Result<(), Failed> {
        // A zip file's folders end in a slash.
        let member = if self.is_zip {
            "rtrim(name,'/')"
        } else {
            "name"
        };
        let mut found = false;
        let condition = sql!(member, operator, quote_text(name), " LIMIT 1");
        self.each_row(&self.select("1", &condition), |_, _| {
            found = true;
            Ok(())
        })?;
        let missing = || Failed::new(FailureKind::Input, sql!("not found in archive: ", name));
        if found { Ok(()) } else { Err(missing().bare()) }
    }
}
