//! A metric's f64 arithmetic on the host. Each pair is summed column by column, as the contract has
//! it, and many pairs are summed side by side, so that their chains of `fma` overlap and vectorise.

use crate::model::instructions::vectorised;

/// The rows that are measured side by side.
pub(crate) const TOGETHER: usize = 16;

/// One value for each of those rows.
pub(crate) type Column = [f64; TOGETHER];

/// What a metric has added up for each of them so far. It starts as zeros.
pub(crate) type Sums = [Column; 3];

/// Some columns of several rows: each row starts `stride` values after the last.
#[derive(Clone, Copy)]
pub(crate) struct Strided<'a> {
    pub values: &'a [f64],
    pub stride: usize,
}

/// No metric's bits depend on which row of a pair is the query, so either may be on either side.
pub(crate) struct Formula {
    /// Adds these columns to the sums that pair their rows with each of the other rows.
    pub add_across: fn(&mut [Sums], &[Column], Strided<'_>),
    /// Adds them to the sums that pair each row with the one at its place in the other columns.
    pub add_alongside: fn(&mut Sums, &[Column], &[Column]),
    /// Replaces the first column of each by the distances.
    pub conclude: fn(&mut [Sums]),
    /// If the second and third sums are each row's first sum with itself, a formula for the first
    /// alone. They then need not be made anew for each pair.
    pub first_sum: Option<&'static Formula>,
}

/// Makes a [`Formula`] from `add_column(sums, one value, the other)` and `distance_from(sums)`.
macro_rules! formula {
    ($add_column:expr, $distance_from:expr $(,)?) => {{
        use $crate::model::metric::formula::{Formula, add_across, add_alongside, conclude};
        Formula {
            add_across: |sums, columns, others| add_across(sums, columns, others, $add_column),
            add_alongside: |sums, own, others| add_alongside(sums, own, others, $add_column),
            conclude: |sums| conclude(sums, $distance_from),
            first_sum: None,
        }
    }};
}
pub(super) use formula;

#[inline(always)]
fn of_row<const SUMS: usize>(sums: &[Column], at: usize) -> [f64; SUMS] {
    let mut own = [0.0; SUMS];
    for nth in 0..SUMS {
        own[nth] = sums[nth][at];
    }
    own
}

#[inline(always)]
pub(crate) fn add_one<const SUMS: usize>(
    sums: &mut [Column; SUMS],
    (own, other): (&Column, &Column),
    add_column: &impl Fn([f64; SUMS], f64, f64) -> [f64; SUMS],
) {
    for at in 0..TOGETHER {
        let added = add_column(of_row(sums, at), own[at], other[at]);
        for nth in 0..SUMS {
            sums[nth][at] = added[nth];
        }
    }
}

/// Takes the other rows `ROWS` at a time, and returns those that are left over.
#[inline(always)]
fn add_in_tiles<'s, 'v, const SUMS: usize, const ROWS: usize>(
    (sums, mut others): (&'s mut [Sums], Strided<'v>),
    columns: &[Column],
    add_column: &impl Fn([f64; SUMS], f64, f64) -> [f64; SUMS],
) -> (&'s mut [Sums], Strided<'v>) {
    let (tiles, rest) = sums.as_chunks_mut::<ROWS>();
    for tile in tiles {
        let (mut held, mut rows) = ([[[0.0; TOGETHER]; SUMS]; ROWS], [others.values; ROWS]);
        for row in 0..ROWS {
            held[row].copy_from_slice(&tile[row][..SUMS]);
            rows[row] = &others.values[row * others.stride..][..columns.len()];
        }
        for (at, column) in columns.iter().enumerate() {
            for row in 0..ROWS {
                add_one(&mut held[row], (column, &[rows[row][at]; TOGETHER]), add_column);
            }
        }
        for row in 0..ROWS {
            tile[row][..SUMS].copy_from_slice(&held[row]);
        }
        others.values = others.values.get(ROWS * others.stride..).unwrap_or_default();
    }
    (rest, others)
}

#[inline(always)]
pub(super) fn add_across<const SUMS: usize>(
    sums: &mut [Sums],
    columns: &[Column],
    others: Strided<'_>,
    add_column: impl Fn([f64; SUMS], f64, f64) -> [f64; SUMS],
) {
    vectorised(
        #[inline(always)]
        |is_wide| {
            // As many as fit the registers.
            let rest = match SUMS {
                1 if is_wide => add_in_tiles::<SUMS, 4>((sums, others), columns, &add_column),
                _ if is_wide || SUMS == 1 => {
                    add_in_tiles::<SUMS, 2>((sums, others), columns, &add_column)
                }
                _ => (sums, others),
            };
            add_in_tiles::<SUMS, 1>(rest, columns, &add_column);
        },
    );
}

#[inline(always)]
pub(super) fn add_alongside<const SUMS: usize>(
    sums: &mut Sums,
    own: &[Column],
    others: &[Column],
    add_column: impl Fn([f64; SUMS], f64, f64) -> [f64; SUMS],
) {
    vectorised(
        #[inline(always)]
        |_| {
            let mut held = [[0.0; TOGETHER]; SUMS];
            held.copy_from_slice(&sums[..SUMS]);
            for pair in own.iter().zip(others) {
                add_one(&mut held, pair, &add_column);
            }
            sums[..SUMS].copy_from_slice(&held);
        },
    );
}

#[inline(always)]
pub(super) fn conclude<const SUMS: usize>(
    all_sums: &mut [Sums],
    distance_from: impl Fn([f64; SUMS]) -> f64,
) {
    vectorised(
        #[inline(always)]
        |_| {
            for sums in all_sums {
                let mut distances = [0.0; TOGETHER];
                for (at, distance) in distances.iter_mut().enumerate() {
                    *distance = distance_from(of_row(sums, at));
                }
                sums[0] = distances;
            }
        },
    );
}
