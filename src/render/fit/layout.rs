//! Decides which columns are shown, and how wide each one is.

/// Text is squeezed to this before any column is left out.
const NARROWEST_TEXT: usize = 12;
/// Once columns are left out, those that remain are wide enough for a timestamp.
const READABLE_TEXT: usize = 20;
/// A cell's padding and its left border.
const CELL_FRAME: usize = 3;
/// The column that stands for those left out.
const GAP_WIDTH: usize = 1;

/// The room that one column asks for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demand {
    /// Shows the heading and every value whole.
    pub natural: usize,
    /// Shows every number whole: a number that is cut reads as another number.
    pub numbers: usize,
}

impl Demand {
    fn within(self, cap: usize) -> usize {
        self.natural.min(cap).max(self.numbers).max(1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot {
    /// `None` stands for the columns that are left out.
    pub column: Option<usize>,
    pub width: usize,
}

/// Every column, none wider than `cap`.
pub(super) fn unfitted(demands: &[Demand], cap: usize) -> Vec<Slot> {
    slots(demands, &Vec::from_iter((0..demands.len()).map(Some)), cap)
}

pub(super) fn table_width(slots: &[Slot]) -> usize {
    let cells = slots.iter().map(|slot| slot.width + CELL_FRAME);
    cells.sum::<usize>() + 1
}

/// As many columns as `screen` holds, taken from both ends, with the widest ones squeezed alike.
pub(super) fn fitted(demands: &[Demand], screen: usize) -> Vec<Slot> {
    let all_fit = table_width(&unfitted(demands, NARROWEST_TEXT)) <= screen;
    let shown = if all_fit || demands.len() == 1 {
        (0..demands.len()).map(Some).collect()
    } else {
        ends_that_fit(demands, screen)
    };
    let caps: Vec<usize> = (2..=screen).collect();
    let fitting = caps.partition_point(|&cap| table_width(&slots(demands, &shown, cap)) <= screen);
    slots(demands, &shown, fitting.max(1) + 1)
}

fn ends_that_fit(demands: &[Demand], screen: usize) -> Vec<Option<usize>> {
    let cost = |column: usize| demands[column].within(READABLE_TEXT) + CELL_FRAME;
    let mut used = 1 + GAP_WIDTH + CELL_FRAME + cost(0);
    let mut hidden = 1..demands.len();
    while hidden.len() > 1 {
        let (left, right) = (hidden.start, hidden.end - 1);
        let order = if left > demands.len() - hidden.end {
            [right, left]
        } else {
            [left, right]
        };
        let fits = |&column: &usize| used + cost(column) <= screen;
        let Some(next) = order.into_iter().find(fits) else {
            break;
        };
        used += cost(next);
        hidden = if next == left {
            left + 1..right + 1
        } else {
            left..right
        };
    }
    let (start, end) = (0..hidden.start, hidden.end..demands.len());
    start.map(Some).chain([None]).chain(end.map(Some)).collect()
}

fn slots(demands: &[Demand], shown: &[Option<usize>], cap: usize) -> Vec<Slot> {
    let slot = |&column: &Option<usize>| {
        let width = column.map_or(GAP_WIDTH, |at| demands[at].within(cap));
        Slot { column, width }
    };
    shown.iter().map(slot).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(natural: usize) -> Demand {
        Demand {
            natural,
            numbers: 0,
        }
    }

    #[test]
    fn only_the_widest_columns_are_squeezed() {
        let widths: Vec<_> = fitted(&[text(4), text(90), text(60)], 80)
            .iter()
            .map(|slot| slot.width)
            .collect();
        assert_eq!(widths, [4, 33, 33]);
    }

    #[test]
    fn middle_columns_are_left_out() {
        let shown: Vec<_> = fitted(&[text(10); 30], 60)
            .iter()
            .map(|slot| slot.column)
            .collect();
        assert_eq!(shown, [Some(0), Some(1), None, Some(28), Some(29)]);
    }

    #[test]
    fn a_table_never_passes_the_screen_or_cuts_a_number() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..1000 {
            let demands: Vec<_> = (0..random.usize(1..40))
                .map(|_| (random.usize(1..200), random.usize(..25)))
                .map(|(natural, numbers)| Demand {
                    natural,
                    numbers: numbers.min(natural),
                })
                .collect();
            let screen = random.usize(40..220);
            let slots = fitted(&demands, screen);
            assert!(table_width(&slots) <= screen, "{demands:?} in {screen}");
            assert!(slots.iter().all(|slot| {
                slot.column
                    .is_none_or(|at| slot.width >= demands[at].numbers)
            }));
        }
    }
}
