//! Recording writes so that they can be taken back.

/// Lives in the `Database`, and is dropped before the connection closes.
#[derive(Default)]
pub(super) struct Recorder {}
