//! Looking into the engine and tuning it.

/// Lives in the `Database`, and is dropped after the connection has closed.
#[derive(Default)]
pub(super) struct Attachments {}

impl Attachments {
    pub fn before_close(&mut self) {}
}
