//! Items kept between calls. Each belongs to one caller, has a name that cannot be guessed, and
//! expires.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::problem::Problem;
use super::secret::random_name;
use super::space::Caller;
use crate::os::lock;

/// One more removes the caller's oldest item, so nobody can crowd out another's.
const MOST_PER_CALLER: usize = 64;

pub(super) struct Expiring<T> {
    lifetime: Duration,
    /// Each caller's entries, the oldest first.
    entries: Mutex<HashMap<Caller, VecDeque<Entry<T>>>>,
}

struct Entry<T> {
    name: String,
    expires: Instant,
    item: T,
}

impl<T> Entry<T> {
    fn is_named(&self, name: &str) -> bool {
        self.name == name && self.expires > Instant::now()
    }
}

impl<T> Expiring<T> {
    pub(super) fn new(lifetime: Duration) -> Self {
        Self {
            lifetime,
            entries: Mutex::default(),
        }
    }

    /// Keeps `item` and returns the name to find it by.
    pub(super) fn keep(&self, owner: &Caller, item: T) -> Result<String, Problem> {
        let (name, now) = (random_name()?, Instant::now());
        let mut entries = lock(&self.entries);
        entries.retain(|_, own| {
            own.drain(..own.partition_point(|entry| entry.expires <= now));
            !own.is_empty()
        });
        let own = entries.entry(owner.clone()).or_default();
        if own.len() == MOST_PER_CALLER {
            own.pop_front();
        }
        own.push_back(Entry {
            name: name.clone(),
            expires: now + self.lifetime,
            item,
        });
        Ok(name)
    }

    /// Removes the item, so that its name works only once.
    pub(super) fn take(&self, owner: &Caller, name: &str) -> Option<T> {
        let mut entries = lock(&self.entries);
        let own = entries.get_mut(owner)?;
        let index = own.iter().position(|entry| entry.is_named(name))?;
        own.remove(index).map(|entry| entry.item)
    }

    pub(super) fn get(&self, owner: &Caller, name: &str) -> Option<T>
    where
        T: Clone,
    {
        let entries = lock(&self.entries);
        let entry = entries.get(owner)?.iter().find(|it| it.is_named(name))?;
        Some(entry.item.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn caller(tenant: &str) -> Caller {
        Caller {
            tenant: tenant.into(),
            user: "user".into(),
        }
    }

    #[test]
    fn an_item_is_its_owners_alone_and_can_be_taken_once() {
        let items = Expiring::new(Duration::from_secs(3600));
        let name = items.keep(&caller("a"), 7).unwrap();
        assert_eq!(items.take(&caller("b"), &name), None);
        assert_eq!(items.take(&caller("a"), &name), Some(7));
        assert_eq!(items.take(&caller("a"), &name), None);
    }

    #[test]
    fn an_item_expires() {
        let items = Expiring::new(Duration::ZERO);
        let name = items.keep(&caller("a"), 7).unwrap();
        assert_eq!(items.get(&caller("a"), &name), None);
    }

    #[test]
    fn a_flood_pushes_out_only_the_flooders_items() {
        let items = Expiring::new(Duration::from_secs(3600));
        let quiet = items.keep(&caller("a"), 0).unwrap();
        let first = items.keep(&caller("b"), 0).unwrap();
        for item in 0..MOST_PER_CALLER {
            items.keep(&caller("b"), item).unwrap();
        }
        assert_eq!(items.get(&caller("a"), &quiet), Some(0));
        assert_eq!(items.get(&caller("b"), &first), None);
    }
}
