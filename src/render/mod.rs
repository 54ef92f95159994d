//! Rows as text.

pub(crate) mod fit;

/// The output mode and its settings.
#[derive(Clone, Default)]
pub(crate) struct Format {}

impl Format {
    pub fn for_screen() -> Self {
        Self {}
    }
}
