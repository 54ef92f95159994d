//! Things kept between calls: each has an owner and a name that cannot be guessed, and expires.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::problem::Problem;
use super::secret::random_name;
use super::space::Caller;
use crate::os::lock;

/// A caller's oldest item goes when they have this many, so nobody can crowd out another's.
const MOST_FOR_ONE_CALLER: usize = 64;

pub(super) struct Keeping<T> {
    lifetime: Duration,
    shelves: Mutex<HashMap<Caller, VecDeque<Kept<T>>>>,
}

struct Kept<T> {
    name: String,
    since: Instant,
    item: T,
}

impl<T> Keeping<T> {
    pub(super) fn new(lifetime: Duration) -> Self {
        Self {
            lifetime,
            shelves: Mutex::default(),
        }
    }

    /// Keeps `item` and returns the name to find it by.
    pub(super) fn keep(&self, owner: &Caller, item: T) -> Result<String, Problem> {
        let name = random_name()?;
        let mut shelves = lock(&self.shelves);
        shelves.retain(|_, shelf| {
            self.drop_expired(shelf);
            !shelf.is_empty()
        });
        let shelf = shelves.entry(owner.clone()).or_default();
        if shelf.len() == MOST_FOR_ONE_CALLER {
            shelf.pop_front();
        }
        shelf.push_back(Kept {
            name: name.clone(),
            since: Instant::now(),
            item,
        });
        Ok(name)
    }

    /// Removes the item, so that its name is good once.
    pub(super) fn take(&self, owner: &Caller, name: &str) -> Option<T> {
        self.with_shelf(owner, |shelf| {
            let place = shelf.iter().position(|kept| kept.name == name)?;
            shelf.remove(place).map(|kept| kept.item)
        })
    }

    pub(super) fn get(&self, owner: &Caller, name: &str) -> Option<T>
    where
        T: Clone,
    {
        self.with_shelf(owner, |shelf| {
            let kept = shelf.iter().find(|kept| kept.name == name)?;
            Some(kept.item.clone())
        })
    }

    fn with_shelf<R>(
        &self,
        owner: &Caller,
        look: impl FnOnce(&mut VecDeque<Kept<T>>) -> Option<R>,
    ) -> Option<R> {
        let mut shelves = lock(&self.shelves);
        let shelf = shelves.get_mut(owner)?;
        self.drop_expired(shelf);
        look(shelf)
    }

    fn drop_expired(&self, shelf: &mut VecDeque<Kept<T>>) {
        let expired = shelf.partition_point(|kept| kept.since.elapsed() >= self.lifetime);
        shelf.drain(..expired);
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
        let keeping = Keeping::new(Duration::from_secs(3600));
        let name = keeping.keep(&caller("a"), 7).unwrap();
        assert_eq!(keeping.take(&caller("b"), &name), None);
        assert_eq!(keeping.take(&caller("a"), &name), Some(7));
        assert_eq!(keeping.take(&caller("a"), &name), None);
    }

    #[test]
    fn an_item_expires() {
        let keeping = Keeping::new(Duration::ZERO);
        let name = keeping.keep(&caller("a"), 7).unwrap();
        assert_eq!(keeping.get(&caller("a"), &name), None);
    }

    #[test]
    fn a_flood_pushes_out_only_the_flooders_items() {
        let keeping = Keeping::new(Duration::from_secs(3600));
        let quiet = keeping.keep(&caller("a"), 0).unwrap();
        let first = keeping.keep(&caller("b"), 0).unwrap();
        for item in 0..MOST_FOR_ONE_CALLER {
            keeping.keep(&caller("b"), item).unwrap();
        }
        assert_eq!(keeping.get(&caller("a"), &quiet), Some(0));
        assert_eq!(keeping.get(&caller("b"), &first), None);
    }
}
