//! The passes over whole arrays that Python's stand-in for Faiss needs.

use crate::model::{prefetch_past, vectorised};
use crate::system::{in_standard_mode, parallel};

/// Each has a sum of its own, so that the result does not depend on the width of the vectors.
const LANES: usize = 16;
const LEAST_VALUES_FOR_A_THREAD: usize = 1 << 17;
const BYTES_AHEAD: usize = 4096;

/// Gives a missing match the worst finite distance. Between rows of f32, only a missing match is infinitely far in f64.
pub fn round_distances(exact: &[f64], rounded: &mut [f32], negates: bool) {
    let length = parallel::share_length(exact.len(), 1, LEAST_VALUES_FOR_A_THREAD);
    parallel::map(rounded.chunks_mut(length).zip(exact.chunks(length)).collect(), |(to, from)| {
        in_standard_mode(|| {
            for (to, &distance) in to.iter_mut().zip(from) {
                let finite = if distance == f64::INFINITY { f32::MAX } else { distance as f32 };
                // Unlike negation, subtraction makes no -0.
                *to = if negates { 0.0 - finite } else { finite };
            }
        });
    });
}

/// The lengths are taken in f64, where no square of an f32 overflows or vanishes. A row stays as it
/// is if it is all zeros, or has a NaN.
pub fn scale_to_unit_length(values: &mut [f32], columns: usize) {
    let columns = columns.max(1);
    let rows = parallel::share_length(values.len() / columns, columns, LEAST_VALUES_FOR_A_THREAD);
    parallel::map(values.chunks_mut(rows * columns).collect(), |share: &mut [f32]| {
        in_standard_mode(|| {
            vectorised(
                #[inline(always)]
                |_| {
                    for row in share.chunks_exact_mut(columns) {
                        scale(row);
                    }
                },
            );
        });
    });
}

#[inline(always)]
fn scale(row: &mut [f32]) {
    let square = |value: f32| f64::from(value) * f64::from(value);
    let (blocks, rest) = row.as_chunks::<LANES>();
    let mut total: f64 = rest.iter().map(|&value| square(value)).sum();
    if !blocks.is_empty() {
        let mut sums = [0.0; LANES];
        for block in blocks {
            prefetch_past(block, BYTES_AHEAD);
            for (sum, &value) in sums.iter_mut().zip(block) {
                *sum += square(value);
            }
        }
        total += sums.iter().sum::<f64>();
    }
    if total > 0.0 {
        let factor = total.sqrt().recip();
        for value in row {
            *value = (f64::from(*value) * factor) as f32;
        }
    }
}
