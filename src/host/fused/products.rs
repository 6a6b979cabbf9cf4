//! Multiplies a block of points with a tile of queries. A lane is a query, and each value of a point is
//! sent to all of them.

use super::reader::{BLOCK, PANEL_COLUMNS, Panel, PanelRow};
use crate::host::far_rows::Run;
use crate::host::floats::{Floats, MOST_VECTORS, flat};
use crate::host::simd::{Lanes, in_lanes};
use crate::model::{Instructions, TOGETHER};

/// The most groups of queries in a tile.
pub(super) const TILE_GROUPS: usize = 4;

/// Those of a group of queries with each point of a block.
pub(super) type Products = [Floats; BLOCK];

/// `queries` has the columns of one group after those of another, and `products` an entry for each.
/// The `next` bytes are asked for meanwhile.
pub(super) fn multiply(
    instructions: Instructions,
    (panels, count): (&[Panel], usize),
    queries: &[Floats],
    products: &mut [Products],
    next: Run<'_>,
) {
    let columns = queries.len() / products.len();
    let next = next.first_part(panels.len());
    in_lanes!(instructions, lanes => {
        for (first, panel) in (0..columns).step_by(PANEL_COLUMNS).zip(panels) {
            let (length, is_first) = ((columns - first).min(PANEL_COLUMNS), first == 0);
            let next = next.later(first / PANEL_COLUMNS);
            let step = Step { panel, count, queries: &queries[first..], columns, length, is_first, next };
            step.take_groups(lanes, products);
        }
    });
}

/// One panel, and the queries from its first column on.
#[derive(Clone, Copy)]
struct Step<'a> {
    panel: &'a Panel,
    count: usize,
    queries: &'a [Floats],
    columns: usize,
    length: usize,
    is_first: bool,
    next: Run<'a>,
}

impl Step<'_> {
    #[inline(always)]
    fn take_groups<L: Lanes>(self, lanes: L, products: &mut [Products]) {
        if L::COUNT < TOGETHER {
            let next = self.next.first_part(products.len());
            for (nth, own) in products.chunks_mut(1).enumerate() {
                let queries = &self.queries[nth * self.columns..];
                Step { queries, next: next.later(nth), ..self }.take_points::<L, 1, 6>(lanes, own);
            }
            return;
        }
        // Eight sums or more hide the time that a product takes.
        match products.len() {
            1 => self.take_points::<L, 1, 8>(lanes, products),
            2 => self.take_points::<L, 2, 8>(lanes, products),
            3 => self.take_points::<L, 3, 6>(lanes, products),
            _ => self.take_points::<L, TILE_GROUPS, 6>(lanes, products),
        }
    }

    #[inline(always)]
    fn take_points<L: Lanes, const GROUPS: usize, const POINTS: usize>(
        self,
        lanes: L,
        products: &mut [Products],
    ) {
        let (mut done, next) = (0, self.next.first_part(self.count.div_ceil(POINTS) * self.length));
        while done < self.count {
            let step = Step { next: next.later(done / POINTS * self.length), ..self };
            done += match self.count - done {
                left if left >= POINTS - 1 => step.add::<L, GROUPS, POINTS>(lanes, done, products),
                _ => step.add::<L, GROUPS, 2>(lanes, done, products),
            };
        }
    }

    /// Takes `POINTS` points from this one on, and returns their number. The loops have constant
    /// lengths, so that the compiler unrolls them and keeps the sums in registers.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn add<L: Lanes, const GROUPS: usize, const POINTS: usize>(
        self,
        lanes: L,
        first: usize,
        products: &mut [Products],
    ) -> usize {
        let (in_group, length) = (TOGETHER / L::COUNT, self.length.min(PANEL_COLUMNS));
        let points: &[PanelRow] = &self.panel[first..][..POINTS];
        let mut groups = [self.queries; GROUPS];
        for group in 0..GROUPS {
            groups[group] = &self.queries[group * self.columns..][..length];
        }
        let mut sums = [[lanes.splat(0); MOST_VECTORS]; POINTS];
        for column in 0..length {
            self.next.later(column).expect();
            let mut queries = [lanes.splat(0); MOST_VECTORS];
            for nth in 0..GROUPS * in_group {
                queries[nth] = groups[nth / in_group][column].vector(lanes, nth % in_group);
            }
            for point in 0..POINTS {
                let value = lanes.splat(flat(&points[point])[column].to_bits());
                for nth in 0..GROUPS * in_group {
                    sums[point][nth] = lanes.multiply_add(value, queries[nth], sums[point][nth]);
                }
            }
        }
        if !self.is_first {
            for nth in 0..GROUPS * in_group {
                let earlier = &products[nth / in_group][first..][..POINTS];
                for point in 0..POINTS {
                    sums[point][nth] =
                        lanes.add(sums[point][nth], earlier[point].vector(lanes, nth % in_group));
                }
            }
        }
        for nth in 0..GROUPS * in_group {
            let to = &mut products[nth / in_group][first..][..POINTS];
            for point in 0..POINTS {
                to[point].set_vector(lanes, nth % in_group, sums[point][nth]);
            }
        }
        POINTS
    }
}
