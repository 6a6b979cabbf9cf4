//! The results of a search, on the host or still on the device.

use std::fmt;

use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::model::{NO_MATCH, Report, Result, Results, count_from_cloud};
use crate::search::Found;
use crate::system::parallel;

/// The indices that one more thread should have to renumber.
const RENUMBERED_PER_THREAD: usize = 1 << 16;

/// The nearest points of each query: a row for each, best first, ties by lower index.
///
/// Where a filter, a radius or a short cloud leaves fewer than k, the row ends in [`NO_MATCH`].
///
/// ```
/// let found = clknn::knn(&[[0.0], [1.0], [3.0]], &[[2.5], [0.0]], 2)?;
/// for (indices, distances) in found.rows() {
///     println!("{indices:?} at {distances:?}");
/// }
/// assert_eq!(found.rows().next(), Some((&[2, 1][..], &[0.5, 1.5][..])));
/// # Ok::<(), clknn::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Neighbours {
    pub(crate) indices: Array2<usize>,
    pub(crate) distances: Array2<f64>,
    pub(crate) report: Report,
}

impl Neighbours {
    /// The rows of the points, from 0, in the shape `(queries, k)`.
    pub fn indices(&self) -> ArrayView2<'_, usize> {
        self.indices.view()
    }

    /// Their distances, in the same shape.
    pub fn distances(&self) -> ArrayView2<'_, f64> {
        self.distances.view()
    }

    /// The indices and the distances of each query in turn. A short row is given without its filler.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (&[usize], &[f64])> {
        self.indices.rows().into_iter().zip(self.distances.rows()).map(|(indices, distances)| {
            let row = indices.to_slice().zip(distances.to_slice());
            let (indices, distances) = row.expect("a row of results has no gaps");
            let count = indices.partition_point(|&index| index != NO_MATCH);
            (&indices[..count], &distances[..count])
        })
    }

    /// The number of matches in each row.
    pub fn counts(&self) -> Array1<usize> {
        self.indices.map_axis(Axis(1), |row| row.iter().filter(|&&at| at != NO_MATCH).count())
    }

    /// Where and how the search ran.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The indices and the distances, without a copy.
    pub fn into_arrays(self) -> (Array2<usize>, Array2<f64>) {
        (self.indices, self.distances)
    }
}

/// Results that have not been moved to the host.
pub struct DeviceNeighbours {
    pub(super) found: Found,
    /// The size of every cloud, if indices are to count from the start of each.
    pub(super) cloud_size: Option<usize>,
}

impl Neighbours {
    pub(super) fn new(results: Results, report: Report, cloud_size: Option<usize>) -> Self {
        let Results { mut indices, distances } = results;
        let k = indices.ncols();
        if let (Some(size), Some(indices)) = (cloud_size, indices.as_slice_mut()) {
            let rows = parallel::share_length(indices.len() / k, k + 16, RENUMBERED_PER_THREAD);
            parallel::map(indices.chunks_mut(rows * k).collect(), |own| {
                own.chunks_mut(k).for_each(|row| count_from_cloud(row, size));
            });
        }
        Self { indices, distances, report }
    }
}

impl DeviceNeighbours {
    /// Where and how the search ran.
    pub fn report(&self) -> &Report {
        &self.found.report
    }

    /// Copies the results to the host.
    ///
    /// # Errors
    /// If the host has no room for them, or the driver fails.
    pub fn download(&self) -> Result<Neighbours> {
        let Found { held, report } = &self.found;
        Ok(Neighbours::new(held.copy_to_host()?, report.clone(), self.cloud_size))
    }

    pub(super) fn into_host(self) -> Result<Neighbours> {
        let Found { held, report } = self.found;
        Ok(Neighbours::new(held.into_host()?, report, self.cloud_size))
    }
}

impl fmt::Debug for DeviceNeighbours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceNeighbours").field("report", self.report()).finish_non_exhaustive()
    }
}
