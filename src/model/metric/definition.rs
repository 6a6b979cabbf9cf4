//! What a metric has to say about itself. No part has a default.

use crate::model::kernel_file::KernelFile;

/// Points that the host measures side by side, so that their chains of `fma` overlap and vectorise.
pub(crate) const TOGETHER: usize = 16;

/// One value for each of those points.
pub(crate) type Column = [f64; TOGETHER];

/// Says why a finite row is refused, if it is.
type Objection = fn(&[f64]) -> Option<String>;

pub(crate) struct Definition {
    /// The same definition for devices. `cl/metric.cl` lists what it holds.
    pub kernel_file: KernelFile,
    pub form: RowForm,
    pub objection: Option<Objection>,
    /// The distances from points, which are held column by column, to a query. It calls [`measure`].
    pub distances: fn(&[Column], &[f64]) -> Column,
    pub scaling: Scaling,
    pub norm: Norm,
    /// Rows of so many dimensions, at this distance or less, lie at most so far apart once placed.
    pub placed_length: fn(f64, usize) -> f64,
    /// Whether `pruned` serves it. Its sum must then be its norm's own sum over the stored rows.
    pub has_tree: bool,
}

/// What the caller's rows hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RowForm {
    Coordinates,
    /// Bits packed in `u8`, which are placed as zeros and ones.
    Bits,
    /// A latitude and a longitude, which are stored as a unit vector.
    Degrees,
}

/// What a row is multiplied by when it is placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scaling {
    None,
    UnitLength,
    /// Queries are cut down to a known length, and points stay as they are.
    ShortQueries,
}

/// The plain distance between placed rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Norm {
    Euclidean,
    Sum,
    Maximum,
    /// Minus the dot product.
    Product,
}

/// Folds `add_column(sums, point's value, query's value)` over the columns, from zeros, and turns
/// each point's sums into its distance.
#[inline(always)]
pub(super) fn measure<const SUMS: usize>(
    columns: &[Column],
    query: &[f64],
    add_column: impl Fn([f64; SUMS], f64, f64) -> [f64; SUMS],
    distance_from: impl Fn([f64; SUMS]) -> f64,
) -> Column {
    with_fast_fma(
        #[inline(always)]
        || {
            let mut sums = [[0.0; TOGETHER]; SUMS];
            let of_point =
                |sums: &[Column; SUMS], at: usize| std::array::from_fn(|nth| sums[nth][at]);
            for (column, &own) in columns.iter().zip(query) {
                for at in 0..TOGETHER {
                    let added = add_column(of_point(&sums, at), column[at], own);
                    (0..SUMS).for_each(|nth| sums[nth][at] = added[nth]);
                }
            }
            let mut distances = [0.0; TOGETHER];
            for (at, distance) in distances.iter_mut().enumerate() {
                *distance = distance_from(of_point(&sums, at));
            }
            distances
        },
    )
}

/// Baseline x86-64 has no fma instruction, and would call the C library for each product.
#[inline(always)]
fn with_fast_fma(work: impl FnOnce() -> Column) -> Column {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn with_fma(work: impl FnOnce() -> Column) -> Column {
            work()
        }
        // SAFETY: the processor has just been found to have the feature.
        return unsafe { with_fma(work) };
    }
    work()
}
