//! Time and memory as the system counts them.

use std::time::Duration;

/// A monotonic clock that is cheap enough to read for every row, and right to a few milliseconds.
#[cfg(target_os = "linux")]
pub(crate) fn coarse_millis() -> u64 {
    // SAFETY: all zeroes is a valid `timespec`, and the call only fills it in.
    let now = unsafe {
        let mut now: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &raw mut now);
        now
    };
    now.tv_sec as u64 * 1000 + now.tv_nsec as u64 / 1_000_000
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn coarse_millis() -> u64 {
    use std::{sync::LazyLock, time::Instant};
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_millis() as u64
}

/// What this process has used so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub user: Duration,
    pub system: Duration,
}

impl Usage {
    pub fn total(self) -> Duration {
        self.user + self.system
    }

    #[cfg(unix)]
    pub fn now() -> Self {
        // SAFETY: all zeroes is a valid `rusage`, and the call only fills it in.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
            usage
        };
        let duration = |time: libc::timeval| {
            Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
        };
        Self {
            user: duration(usage.ru_utime),
            system: duration(usage.ru_stime),
        }
    }

    #[cfg(not(unix))]
    pub fn now() -> Self {
        Self::default()
    }
}
