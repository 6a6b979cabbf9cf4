//! Adds a group's columns to their f64 sums while it gathers them. Each column of a sum must wait for
//! the last, and gathering the next one fills that time.

use std::ops::Range;

use super::far_rows::FarGroup;
use super::floats::Floats;
use super::gather::{FLOATS, FloatRows, Group, widened};
use super::simd::{Lanes, in_lanes};
use crate::model::{
    Column, Instructions, Metric, Points, Sums, TOGETHER, add_one, add_product, add_products,
    add_square,
};

/// What a stretch of a group is paired with.
pub(super) enum Others<'a> {
    /// One row for all.
    Row(&'a [f64]),
    /// The same, and these rows are asked for meanwhile.
    RowAndExpect(&'a [f64], &'a FarGroup<'a>),
    /// One row for all, and the group's columns are stored too.
    RowAndStore(&'a [f64], &'a mut [Column]),
    /// A row for each.
    Columns(&'a [Column]),
    Floats(&'a [Floats]),
}

#[derive(Clone, Copy)]
enum Terms {
    Squares,
    Products,
    ProductsAndSquares,
}

impl Terms {
    fn of(metric: Metric) -> Option<Self> {
        match metric {
            Metric::Euclidean | Metric::SqEuclidean => Some(Self::Squares),
            Metric::Dot => Some(Self::Products),
            Metric::Cosine => Some(Self::ProductsAndSquares),
            _ => None,
        }
    }
}

/// For these metrics and types, a distance is finite only if the group's row would pass its check.
pub(super) struct Summing<'a> {
    rows: Points<'a>,
    terms: Terms,
    room: Vec<f32>,
}

impl<'a> Summing<'a> {
    pub fn serves(metric: Metric, rows: Points<'_>) -> bool {
        Terms::of(metric).is_some() && FloatRows::can_hold(rows)
    }

    /// `None` if the rows must be gathered first.
    pub fn new(metric: Metric, rows: Points<'a>) -> Option<Self> {
        let terms = Terms::of(metric).filter(|_| FloatRows::can_hold(rows))?;
        let room = if FloatRows::needs_room(rows) { vec![0.0; FLOATS] } else { Vec::new() };
        Some(Self { rows, terms, room })
    }

    pub fn add(
        &mut self,
        sums: &mut Sums,
        group: &Group,
        stretch: Range<usize>,
        others: Others<'_>,
    ) {
        let rows = (stretch.start, FloatRows::new(self.rows, group, stretch, &mut self.room));
        match self.terms {
            Terms::Squares => add(sums, &rows, others, add_square),
            Terms::Products => add(sums, &rows, others, add_product),
            Terms::ProductsAndSquares => add(sums, &rows, others, add_products),
        }
    }
}

fn add<const SUMS: usize>(
    sums: &mut Sums,
    &(first, ref rows): &(usize, FloatRows<'_>),
    others: Others<'_>,
    add_column: impl Fn([f64; SUMS], f64, f64) -> [f64; SUMS],
) {
    macro_rules! paired_with {
        ($lanes:ident, |$at:pat_param, $column:pat_param| $other:expr) => {
            in_lanes!(Instructions::best(), $lanes => {
                add_each($lanes, sums, rows, &add_column, #[inline(always)] |$at, $column| $other)
            })
        };
    }
    match others {
        Others::Row(row) => paired_with!(lanes, |at, _| [row[at]; TOGETHER]),
        Others::RowAndExpect(row, next) => paired_with!(lanes, |at, _| {
            next.expect_beside(first + at);
            [row[at]; TOGETHER]
        }),
        Others::RowAndStore(row, to) => paired_with!(lanes, |at, column| {
            to[at] = *column;
            [row[at]; TOGETHER]
        }),
        Others::Columns(columns) => paired_with!(lanes, |at, _| columns[at]),
        Others::Floats(columns) => paired_with!(lanes, |at, _| widened(lanes, &columns[at])),
    }
}

#[inline(always)]
fn add_each<L: Lanes, const SUMS: usize>(
    lanes: L,
    sums: &mut Sums,
    rows: &FloatRows<'_>,
    add_column: &impl Fn([f64; SUMS], f64, f64) -> [f64; SUMS],
    mut other: impl FnMut(usize, &Column) -> Column,
) {
    let mut held = [[0.0; TOGETHER]; SUMS];
    held.copy_from_slice(&sums[..SUMS]);
    rows.each_column(
        lanes,
        #[inline(always)]
        |at, column| add_one(&mut held, (column, &other(at, column)), add_column),
    );
    sums[..SUMS].copy_from_slice(&held);
}
