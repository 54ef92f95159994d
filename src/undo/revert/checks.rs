//! What an undo could break that no single row shows: foreign keys and views.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::Database;
use crate::error::{Failed, unless_stopped};
use crate::render::fit::one_line;
use crate::schema::{Kind, Schema, identifier};
use crate::sql::{quote_name, sql};
use crate::text::counted;
use crate::undo::layout::Place;
use crate::undo::store::{Action, Effect};

/// The flaws that a database has at one moment. An undo may leave them, but not add any.
#[derive(Default)]
pub(super) struct Soundness {
    /// The number of rows without their parent, by child and parent table.
    orphans: BTreeMap<(String, String), u64>,
    /// Whether each view compiles.
    views: BTreeMap<String, bool>,
}

impl Soundness {
    /// Foreign keys count whether or not this connection enforces them: the application's may.
    pub fn of(
        database: &Database,
        schemas: &BTreeMap<Place, Vec<u8>>,
        effects: &[Effect],
    ) -> Result<Self, Failed> {
        let touched: BTreeSet<_> = effects
            .iter()
            .map(|effect| effect.name.to_ascii_lowercase())
            .collect();
        let is_definition = |it: &Effect| matches!(it.action, Action::Created | Action::Altered);
        let defines = |name: &[u8]| {
            effects
                .iter()
                .any(|it| is_definition(it) && it.name == name)
        };
        let mut soundness = Self::default();
        for name in schemas.values() {
            let schema = Schema::read(database, name)?;
            let defined = schema
                .objects
                .iter()
                .filter(|it| it.kind <= Kind::View && defines(&it.name));
            let oldest = defined.map(|it| it.rowid).min().unwrap_or(i64::MAX);
            let keys =
                schema.foreign_keys(|table| touched.contains(&table.to_ascii_lowercase()))?;
            for child in keys.iter().map(|key| &key.child).collect::<BTreeSet<_>>() {
                // The check fails for a key that fits no index of its parent, as any write would.
                unless_stopped(soundness.count_orphans(database, name, child))?;
            }
            for view in schema
                .all(Kind::View)
                .filter(|_| effects.iter().any(is_definition))
            {
                let query = sql!(
                    "SELECT * FROM ",
                    identifier(name),
                    ".",
                    identifier(&view.name)
                );
                let works = unless_stopped(database.prepare(query))?.is_some();
                // An older view that uses what the change defined did not work before it either.
                if !works || view.rowid > oldest {
                    soundness.views.insert(one_line(&view.name), works);
                }
            }
        }
        Ok(soundness)
    }

    fn count_orphans(
        &mut self,
        database: &Database,
        schema: &[u8],
        child: &[u8],
    ) -> Result<(), Failed> {
        let mut orphans = database.prepare(sql!(
            "PRAGMA ",
            identifier(schema),
            ".foreign_key_check(",
            quote_name(child),
            ")"
        ))?;
        while orphans.step()? {
            let tables = (one_line(child), one_line(orphans.value(2).bytes()));
            *self.orphans.entry(tables).or_default() += 1;
        }
        Ok(())
    }

    pub fn flaws_since(&self, before: &Self) -> Vec<String> {
        let orphans = self
            .orphans
            .iter()
            .filter_map(|(tables @ (child, parent), count)| {
                let added = count
                    .checked_sub(*before.orphans.get(tables).unwrap_or(&0))
                    .filter(|&added| added > 0)?;
                Some(format!(
                    "a foreign key would break: {} of {child} would have no parent in {parent}",
                    counted(added, "row")
                ))
            });
        let broken = self
            .views
            .iter()
            .filter(|(view, works)| !**works && before.views.get(*view) == Some(&true));
        orphans
            .chain(broken.map(|(view, _)| format!("the view {view} would no longer work")))
            .collect()
    }
}
