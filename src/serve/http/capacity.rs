//! How many connections and open databases the limit on descriptors leaves room for.

use super::connections::SPARE_PLACES;
use crate::os::server::allow_descriptors;

/// The standard streams, the runtime, the listener, the task store, the logs and the spare places.
const RESERVED: usize = 24 + SPARE_PLACES;
/// The file, its root twice, and a journal or a WAL and its index.
const FOR_EACH_DATABASE: usize = 5;
const LEAST_CONNECTIONS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Capacity {
    pub connections: usize,
    pub open: usize,
    /// The limit on descriptors, if it was too low for what was asked.
    reduced_by: Option<usize>,
}

impl Capacity {
    /// As much of what is asked as the system allows.
    pub fn obtain(connections: usize, open: usize) -> Self {
        // The rest is for temporary files.
        let wanted = 4 * (RESERVED + connections + open * FOR_EACH_DATABASE);
        Self::within(allow_descriptors(wanted), connections, open)
    }

    fn within(descriptors: usize, connections: usize, open: usize) -> Self {
        let room = descriptors.saturating_sub(RESERVED);
        let for_databases = room.saturating_sub(connections).max(room / 2);
        let fitting_open = open.min(for_databases / FOR_EACH_DATABASE).max(1);
        let left = room.saturating_sub(fitting_open * FOR_EACH_DATABASE);
        let fitting = connections.min(left.max(LEAST_CONNECTIONS));
        Self {
            connections: fitting,
            open: fitting_open,
            reduced_by: ((fitting, fitting_open) != (connections, open)).then_some(descriptors),
        }
    }

    pub fn log_if_reduced(self) {
        let (connections, open) = (self.connections, self.open);
        if let Some(descriptors) = self.reduced_by {
            crate::serve::log(format_args!(
                "the limit of {descriptors} descriptors allows only {connections} connections and {open} open databases"
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn connections_and_databases_fit_in_the_descriptors() {
        let fit = |descriptors| {
            let capacity = Capacity::within(descriptors, 512, 128);
            (capacity.connections, capacity.open)
        };
        assert_eq!(
            [256, 1024, 10240].map(fit),
            [(100, 20), (488, 96), (512, 128)]
        );
    }
}
