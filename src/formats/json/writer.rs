//! Writes JSON and JSON Lines, as the shell's modes do.

use std::sync::Arc;

use crate::error::Failed;
use crate::formats::FileFormat;
use crate::formats::export::Produce;
use crate::formats::output::ExportOutput;
use crate::guard::Guard;
use crate::render::{self, Escape, Mode, Spec};

pub(crate) fn write(
    guard: &Arc<Guard>,
    format: FileFormat,
    out: &mut ExportOutput,
    produce: impl Produce,
) -> Result<(), Failed> {
    let mode = match format {
        FileFormat::JsonLines => Mode::JsonLines,
        _ => Mode::Json,
    };
    let mut null = String::new();
    let mut spec = Spec::new(mode, &mut null);
    spec.escape = Escape::Off;
    produce(&mut *render::sink(&spec, &null, out, guard))
}
