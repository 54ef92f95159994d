//! Bounds how often requests may come: a steady rate, and a burst of two seconds' worth.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::os::lock;
use crate::serve::space::Caller;

const BURST: Duration = Duration::from_secs(2);

/// Whose allowance a request spends. One without a token never spends a caller's.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Sender {
    Known(Caller),
    Anonymous(IpAddr),
}

pub(super) struct Rates {
    pub each_second: usize,
    /// When each sender's allowance will be whole again.
    whole_at: Mutex<HashMap<Sender, Instant>>,
}

impl Rates {
    pub fn new(each_second: usize) -> Self {
        Self {
            each_second,
            whole_at: Mutex::default(),
        }
    }

    pub fn admits(&self, sender: Sender, now: Instant) -> bool {
        let mut whole_at = lock(&self.whole_at);
        if whole_at.len() == whole_at.capacity() {
            whole_at.retain(|_, at| *at > now);
        }
        let at = whole_at.entry(sender).or_insert(now);
        let after = now.max(*at) + Duration::from_secs(1).div_f64(self.each_second as f64);
        let admits = after <= now + BURST;
        if admits {
            *at = after;
        }
        admits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_allowed_and_then_the_steady_rate() {
        let (rates, start) = (Rates::new(5), Instant::now());
        let admitted = |host, seconds| {
            let sender = || Sender::Anonymous([127, 0, 0, host].into());
            let now = start + Duration::from_secs(seconds);
            (0..99).filter(|_| rates.admits(sender(), now)).count()
        };
        assert_eq!(
            [
                admitted(1, 0),
                admitted(2, 0),
                admitted(1, 1),
                admitted(1, 60)
            ],
            [10, 10, 5, 10]
        );
    }
}
