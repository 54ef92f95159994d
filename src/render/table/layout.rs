//! How wide each column of a table is.

use super::cells::cells_of;
use crate::error::Failed;
use crate::guard::Guard;
use crate::render::{Align, Frame, Spec};
use crate::rows::Spool;

/// A screen never squeezes a column below this.
const NARROWEST: usize = 8;
const USUAL_GAP: usize = 2;
const WIDEST_GAP: usize = 5;

#[derive(Clone, Copy)]
pub(super) struct ColumnLayout {
    pub width: usize,
    /// The width of its widest cell.
    natural: usize,
    is_fixed: bool,
    /// Without one, numbers go right and the rest left.
    pub align: Option<Align>,
}

pub(super) struct Layout {
    pub columns: Vec<ColumnLayout>,
    /// Spaces between two columns, not counting a line drawn there.
    pub gap: usize,
    /// Some value takes several lines, so rows are set apart.
    pub has_tall_rows: bool,
}

impl ColumnLayout {
    fn new(spec: &Spec, index: usize, natural: usize) -> Self {
        let asked = spec.widths.get(index).copied().unwrap_or(0);
        let width = match (asked.unsigned_abs().into(), usize::try_from(spec.wrap)) {
            (0, Ok(wrap @ 1..)) => natural.min(wrap),
            (0, _) => natural,
            (asked, _) => asked,
        };
        let align = spec.align.get(index).copied();
        Self {
            // A wide character could not be wrapped into one cell.
            width: if width == 1 && natural > 1 { 2 } else { width },
            natural,
            is_fixed: asked != 0,
            align: align.or((asked < 0).then_some(Align::Right)),
        }
    }

    fn can_shrink(&self) -> bool {
        !self.is_fixed
            && self.width > NARROWEST
            && (self.width > 2 * NARROWEST || 2 * self.width > self.natural)
    }
}

impl Layout {
    pub fn new(spec: &Spec, natural_widths: &[usize], has_newline: bool) -> Self {
        let column = |(index, &natural)| ColumnLayout::new(spec, index, natural);
        let columns: Vec<_> = natural_widths.iter().enumerate().map(column).collect();
        Self {
            has_tall_rows: has_newline
                || columns.iter().any(|column| column.width < column.natural),
            columns,
            gap: USUAL_GAP,
        }
    }

    /// Closes the gaps, then halves the widest columns in turn until the table fits or none can give.
    pub fn squeeze(&mut self, screen: usize, frame: Frame, has_border: bool) {
        let columns = self.columns.len();
        let (roomy, tight) = match frame {
            Frame::None => (USUAL_GAP * (columns - 1), columns - 1),
            _ if has_border => (3 * columns + 1, columns + 1),
            _ => (3 * columns - 1, columns - 1),
        };
        let total: usize = self.columns.iter().map(|column| column.width).sum();
        if total + roomy <= screen {
            return;
        }
        self.gap = usize::from(frame == Frame::None);
        let mut excess = (total + tight).saturating_sub(screen);
        while excess > 0 {
            // Reversed, so that the first of equals is chosen.
            let shrinkable = self.columns.iter_mut().rev().filter(|it| it.can_shrink());
            let Some(widest) = shrinkable.max_by_key(|column| column.width) else {
                break;
            };
            let gain = (widest.width / 2).min(widest.width - NARROWEST).min(excess);
            widest.width -= gain;
            excess -= gain;
            self.has_tall_rows = true;
        }
    }

    /// Deals one column into as many as fit the screen, like `ls`. Returns the rows that makes.
    pub fn split(
        &mut self,
        cells: &Spool,
        screen: usize,
        guard: &Guard,
    ) -> Result<Option<u64>, Failed> {
        let mut best = None;
        let mut rows = cells.rows();
        for columns in 2..=cells.rows() {
            if cells.rows().div_ceil(columns) == rows {
                continue;
            }
            guard.check()?;
            rows = cells.rows().div_ceil(columns);
            let widths = column_widths(cells, rows)?;
            if widths.iter().sum::<usize>() + USUAL_GAP * (widths.len() - 1) > screen {
                break;
            }
            best = Some((rows, widths));
        }
        Ok(best.map(|(rows, widths)| {
            let spare = screen - widths.iter().sum::<usize>();
            self.gap = (spare / (widths.len() - 1)).min(WIDEST_GAP);
            let first = self.columns[0];
            let part = |width| ColumnLayout { width, ..first };
            self.columns = widths.into_iter().map(part).collect();
            rows
        }))
    }
}

/// The width of each part, when one column is cut into parts of `rows` cells.
fn column_widths(cells: &Spool, rows: u64) -> Result<Vec<usize>, Failed> {
    let mut widths = vec![0; cells.rows().div_ceil(rows) as usize];
    let mut reader = cells.read(0..cells.rows());
    for width in &mut widths {
        for _ in 0..rows {
            let cell = reader.next_row()?.and_then(|row| cells_of(row).next());
            *width = cell.unwrap_or_default().width.max(*width);
        }
    }
    Ok(widths)
}
