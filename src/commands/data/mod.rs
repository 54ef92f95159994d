//!

use super::Command;

pub(super) const COMMANDS: &[Command] = &[];

/// Whether the file named on the command line is data to query, and not a database.
pub(crate) fn is_data_file(_guard: &crate::guard::Guard, _path: &std::path::Path) -> bool {
    false
}

/// Loads that file into the temporary database that `context` has in its place.
pub(crate) fn load_data_file(
    _context: &mut crate::Context,
    _path: &std::path::Path,
) -> Result<(), crate::Failed> {
    Ok(())
}
