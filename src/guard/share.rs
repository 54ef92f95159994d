//! Memory that several guards draw on together, such as one tenant's of a server.
#![cfg_attr(not(feature = "serve"), allow(dead_code))]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Size;
use crate::error::{Failed, FailureKind};

pub(crate) struct MemoryShare {
    most: u64,
    used: AtomicU64,
    /// What a refusal calls it, and the option that sets it.
    name: (&'static str, &'static str),
    /// The larger share that this one is part of.
    whole: Option<&'static Self>,
}

impl MemoryShare {
    /// It is never freed, because SQLite's blocks point at it and can outlive any one call.
    pub fn new(
        most: u64,
        name: &'static str,
        option: &'static str,
        whole: Option<&'static Self>,
    ) -> &'static Self {
        Box::leak(Box::new(Self {
            most,
            used: AtomicU64::new(0),
            name: (name, option),
            whole,
        }))
    }

    pub fn most(&self) -> u64 {
        self.most
    }

    /// Takes `bytes`, if this share and the whole both have them.
    pub fn take(&self, bytes: u64) -> bool {
        let grow = |used: u64| used.checked_add(bytes).filter(|&used| used <= self.most);
        if self.used.try_update(Relaxed, Relaxed, grow).is_err() {
            return false;
        }
        let is_taken = self.whole.is_none_or(|whole| whole.take(bytes));
        if !is_taken {
            self.used.fetch_sub(bytes, Relaxed);
        }
        is_taken
    }

    pub fn give_back(&self, bytes: u64) {
        self.used.fetch_sub(bytes, Relaxed);
        if let Some(whole) = self.whole {
            whole.give_back(bytes);
        }
    }

    /// Whether it can spare memory for caches that nobody is using.
    pub fn is_mostly_free(&self) -> bool {
        self.used.load(Relaxed) <= self.most / 4 && self.whole.is_none_or(Self::is_mostly_free)
    }

    /// Names this share or the whole, whichever has less left.
    pub fn refusal(&self) -> Failed {
        let left = |share: &Self| share.most - share.used.load(Relaxed);
        let tightest = self.whole.filter(|whole| left(whole) < left(self));
        let Self {
            most,
            name: (name, option),
            ..
        } = tightest.unwrap_or(self);
        Failed::new(
            FailureKind::Budget,
            format!("over {name} of {} ({option})", Size(*most)),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_bounded_by_itself_and_by_the_whole() {
        let whole = MemoryShare::new(10, "the whole", "-w", None);
        let [a, b] = [(); 2].map(|()| MemoryShare::new(6, "the part", "-p", Some(whole)));
        assert!(a.take(6) && !a.take(1));
        assert_eq!(a.refusal().message(), "over the part of 6 bytes (-p)");
        assert!(!b.take(5));
        assert_eq!(b.refusal().message(), "over the whole of 10 bytes (-w)");
        a.give_back(2);
        assert!(b.take(6));
    }
}
