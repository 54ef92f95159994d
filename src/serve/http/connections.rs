//! Sharing the server's connections among tenants.
//!
//! A connection belongs to the tenant whose token its latest request carried. Without one it is
//! anonymous: it may use a place that is free, and is closed when a new connection needs the place.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::os::lock;
use crate::serve::problem::{Kind, Problem};
use crate::serve::team::Tenant;

/// Places that tenants cannot take, so that a new connection can always be heard and answered.
pub(super) const SPARE_PLACES: usize = 32;
/// A new connection gets this long to show its token.
const GRACE: Duration = Duration::from_millis(100);
const RETRY_EVERY: Duration = Duration::from_millis(10);

pub(super) struct Connections {
    most: usize,
    places: Arc<Semaphore>,
    places_for_tenants: Arc<Semaphore>,
    /// By number, and so the oldest first.
    anonymous: Mutex<BTreeMap<u64, Anonymous>>,
    accepted: AtomicU64,
}

#[derive(Clone)]
struct Anonymous {
    peer: IpAddr,
    since: Instant,
    evicted: CancellationToken,
}

pub(super) struct Connection {
    all: Arc<Connections>,
    number: u64,
    entry: Anonymous,
    owner: Mutex<Option<(Arc<Tenant>, [OwnedSemaphorePermit; 2])>>,
    _place: OwnedSemaphorePermit,
}

impl Connections {
    /// `most` is for all tenants together.
    pub fn new(most: usize) -> Arc<Self> {
        Arc::new(Self {
            most,
            places: Semaphore::new(most + SPARE_PLACES).into(),
            places_for_tenants: Semaphore::new(most).into(),
            anonymous: Mutex::default(),
            accepted: AtomicU64::new(0),
        })
    }

    /// Waits for a place for a connection that was just accepted.
    pub async fn admit(self: &Arc<Self>, peer: IpAddr) -> Arc<Connection> {
        let place = loop {
            if self.places.available_permits() == 0 {
                self.evict_one();
            }
            if let Ok(Ok(place)) =
                timeout(RETRY_EVERY, Arc::clone(&self.places).acquire_owned()).await
            {
                break place;
            }
        };
        let number = self.accepted.fetch_add(1, Relaxed);
        let entry = Anonymous {
            peer,
            since: Instant::now(),
            evicted: CancellationToken::new(),
        };
        lock(&self.anonymous).insert(number, entry.clone());
        Arc::new(Connection {
            all: Arc::clone(self),
            number,
            entry,
            owner: Mutex::default(),
            _place: place,
        })
    }

    /// Closes the oldest anonymous connection of the address that has the most.
    fn evict_one(&self) {
        let anonymous = lock(&self.anonymous);
        let mut counts = HashMap::<_, usize>::new();
        for one in anonymous.values() {
            *counts.entry(one.peer).or_default() += 1;
        }
        // Of equals this picks the last.
        let chosen = anonymous.values().rev().max_by_key(|one| counts[&one.peer]);
        if let Some(chosen) = chosen.filter(|one| one.since.elapsed() > GRACE) {
            chosen.evicted.cancel();
        }
    }
}

impl Connection {
    pub fn peer(&self) -> IpAddr {
        self.entry.peer
    }

    /// Ready when the connection must make way for another.
    pub async fn evicted(&self) {
        self.entry.evicted.cancelled().await;
    }

    /// Counts it against `tenant`, or as anonymous. A proxy sends many tenants' requests on one.
    pub fn assign(&self, tenant: Option<Arc<Tenant>>) -> Result<(), Problem> {
        let mut owner = lock(&self.owner);
        if owner.as_ref().map(|(owner, _)| Arc::as_ptr(owner)) == tenant.as_ref().map(Arc::as_ptr) {
            return Ok(());
        }
        *owner = None;
        let mut anonymous = lock(&self.all.anonymous);
        anonymous.insert(self.number, self.entry.clone());
        let Some(tenant) = tenant else { return Ok(()) };
        // It was chosen just before its request arrived, and no call may begin on it.
        if self.entry.evicted.is_cancelled() {
            return Err(self.all.full());
        }
        let own = tenant.admit_connection()?;
        let any = Arc::clone(&self.all.places_for_tenants).try_acquire_owned();
        *owner = Some((tenant, [own, any.map_err(|_| self.all.full())?]));
        anonymous.remove(&self.number);
        Ok(())
    }
}

impl Connections {
    fn full(&self) -> Problem {
        let most = self.most;
        let message = format!("too many connections: the limit is {most} (--max-connections)");
        Problem::new(Kind::Busy, message)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        lock(&self.all.anonymous).remove(&self.number);
    }
}
