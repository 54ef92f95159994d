//! Turns the member names on the command line into an SQL condition.

use super::Job;
use crate::error::{Failed, FailureKind};
use crate::extensions::without_final_slashes;
use crate::sql::{quote_text, sql};

impl Job<'_> {
    /// An SQL condition for the named members and all below them. Each name must match a member.
    pub(super) fn chosen_members(&mut self) -> Result<Vec<u8>, Failed> {
        let names: Vec<_> = self
            .options
            .names
            .iter()
            .map(|name| without_final_slashes(name))
            .collect();
        if names.is_empty() {
            return Ok(b"1".to_vec());
        }
        let operator = if self.options.glob { " GLOB " } else { " = " };
        for name in &names {
            self.require_member(operator, name)?;
        }
        let each = |term: &dyn Fn(&[u8]) -> Vec<u8>, joint: &str| {
            names
                .iter()
                .map(|name| term(name))
                .collect::<Vec<_>>()
                .join(joint.as_bytes())
        };
        let exact = match self.options.glob {
            true => each(&|name| sql!("name GLOB ", quote_text(name)), " OR "),
            false => sql!("name IN(", each(&|name| quote_text(name), ", "), ")"),
        };
        let below = |name: &[u8]| {
            let characters = name.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() + 1;
            sql!(
                format!("substr(name,1,{characters})"),
                operator,
                quote_text(sql!(name, "/"))
            )
        };
        Ok(sql!(
            "(",
            exact,
            " OR (name GLOB '*/*' AND (",
            each(&below, " OR "),
            "))) "
        ))
    }

    fn require_member(&mut self, operator: &str, name: &[u8]) -> Result<(), Failed> {
        // A zip file's folders end in a slash.
        let member = if self.is_zip {
            "rtrim(name,'/')"
        } else {
            "name"
        };
        let mut found = false;
        self.each_row(
            &sql!(
                "SELECT 1 FROM ",
                self.table(),
                " WHERE ",
                member,
                operator,
                quote_text(name),
                " LIMIT 1"
            ),
            |_, _| {
                found = true;
                Ok(())
            },
        )?;
        match found {
            true => Ok(()),
            false => {
                Err(Failed::new(FailureKind::Input, sql!("not found in archive: ", name)).bare())
            }
        }
    }
}
