//! The references between tables.

use super::{Column, Kind, Schema, number, pragma, text};
use crate::error::Failed;

#[derive(Debug, PartialEq)]
pub(crate) struct ForeignKey {
    pub child: Vec<u8>,
    pub parent: Vec<u8>,
    /// Each column of the child, with the parent's that it refers to. That one is empty if the
    /// key names none and the parent has no primary key.
    pub columns: Vec<(Vec<u8>, Vec<u8>)>,
    /// Such as `CASCADE`. `None` is `NO ACTION`.
    pub on_delete: Option<String>,
    pub on_update: Option<String>,
}

impl Schema<'_> {
    /// The keys that lead from or to a table that `is_wanted`, by child and then as declared.
    pub fn foreign_keys(
        &self,
        is_wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<Vec<ForeignKey>, Failed> {
        let (mut keys, mut bytes) = (Vec::new(), 0);
        // Many keys can repeat one long name.
        let mut room = self.database.guard().empty_reservation();
        for child in self
            .all(Kind::Table)
            .filter(|it| it.has_keyword("REFERENCES"))
        {
            self.database.guard().check()?;
            for mut key in self.declared_keys(&child.name)?.into_iter().rev() {
                if is_wanted(&key.child) || is_wanted(&key.parent) {
                    self.name_parent_columns(&mut key)?;
                    let names = key.columns.iter().map(|(from, to)| from.len() + to.len());
                    bytes += size_of_val(&key) + key.child.len() + names.sum::<usize>();
                    room.resize(bytes)?;
                    keys.push(key);
                }
            }
        }
        keys.sort_by(|one, other| one.child.cmp(&other.child));
        Ok(keys)
    }

    /// Newest first.
    fn declared_keys(&self, child: &[u8]) -> Result<Vec<ForeignKey>, Failed> {
        let mut keys = Vec::new();
        pragma(
            self.database,
            &self.name,
            "foreign_key_list",
            child,
            |row| {
                let action = |at| Some(row.value(at).lossy().into()).filter(|it| it != "NO ACTION");
                if number(row, 1) == 0 {
                    keys.push(ForeignKey {
                        child: child.to_vec(),
                        parent: text(row, 2),
                        columns: Vec::new(),
                        on_update: action(5),
                        on_delete: action(6),
                    });
                }
                if let Some(key) = keys.last_mut() {
                    key.columns.push((text(row, 3), text(row, 4)));
                }
            },
        )?;
        Ok(keys)
    }

    /// A key that names no columns of its parent refers to the primary key.
    fn name_parent_columns(&self, key: &mut ForeignKey) -> Result<(), Failed> {
        if key.columns.iter().all(|(_, to)| to.is_empty()) {
            for column in Column::read_all(self.database, &self.name, &key.parent)? {
                if let Some((_, to)) = column.key_place.and_then(|it| key.columns.get_mut(it - 1)) {
                    *to = column.name;
                }
            }
        }
        Ok(())
    }
}
