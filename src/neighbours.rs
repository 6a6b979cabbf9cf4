//! The results of a search, on the host or still on the device.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::accelerator::{Accelerator, ResultBuffers};
use crate::points::zeroed;
use crate::ranking::Rows;
use crate::runtime::refuse_after_fork;
use crate::{Report, Result};

/// The index that fills a row with fewer than k matches. Its distance is infinite.
pub const NO_MATCH: usize = usize::MAX;

/// The nearest points of each query: a row for each, best first, ties by lower index.
///
/// Where a filter, a radius or a short cloud leaves fewer than k, the row ends in [`NO_MATCH`].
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

/// Finished results that have not been moved to the host.
pub struct DeviceNeighbours {
    pub(crate) held: Held,
    /// The size of every cloud, if indices are to count from the start of each.
    pub(crate) cloud_size: Option<usize>,
}

/// Results whose indices are rows of the whole index.
pub(crate) enum Held {
    Device {
        accelerator: Arc<Accelerator>,
        buffers: ResultBuffers,
        shape: (usize, usize),
        report: Report,
    },
    Host(Neighbours),
}

impl Held {
    pub fn report_mut(&mut self) -> &mut Report {
        match self {
            Self::Device { report, .. } | Self::Host(Neighbours { report, .. }) => report,
        }
    }

    pub fn into_host(self) -> Result<Neighbours> {
        match self {
            Self::Host(neighbours) => Ok(neighbours),
            on_device => on_device.copy_to_host(),
        }
    }

    fn copy_to_host(&self) -> Result<Neighbours> {
        match self {
            Self::Device { accelerator, buffers, shape: (queries, k), report } => {
                refuse_after_fork()?;
                let (mut indices, mut distances) = (zeroed(*queries, *k)?, zeroed(*queries, *k)?);
                let rows = Rows::of(&mut indices, &mut distances);
                accelerator.download((&buffers.indices, &buffers.distances), rows)?;
                Ok(Neighbours { indices, distances, report: report.clone() })
            }
            Self::Host(neighbours) => Ok(neighbours.clone()),
        }
    }
}

/// Makes one query's indices count from the start of its cloud, among clouds of `size` rows.
pub(crate) fn count_from_cloud(indices: &mut [usize], size: usize) {
    let start = indices.first().map_or(0, |first| first / size * size);
    indices.iter_mut().filter(|index| **index != NO_MATCH).for_each(|index| *index -= start);
}

fn renumbered(mut neighbours: Neighbours, cloud_size: Option<usize>) -> Neighbours {
    let k = neighbours.indices.ncols();
    if let (Some(size), Some(indices)) = (cloud_size, neighbours.indices.as_slice_mut()) {
        indices.chunks_mut(k).for_each(|row| count_from_cloud(row, size));
    }
    neighbours
}

impl DeviceNeighbours {
    /// Where and how the search ran.
    pub fn report(&self) -> &Report {
        match &self.held {
            Held::Device { report, .. } | Held::Host(Neighbours { report, .. }) => report,
        }
    }

    /// Copies the results to the host.
    ///
    /// # Errors
    /// If the host has no room for them, or the driver fails.
    pub fn download(&self) -> Result<Neighbours> {
        Ok(renumbered(self.held.copy_to_host()?, self.cloud_size))
    }

    pub(crate) fn into_host(self) -> Result<Neighbours> {
        Ok(renumbered(self.held.into_host()?, self.cloud_size))
    }
}

impl fmt::Debug for DeviceNeighbours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceNeighbours").field("report", self.report()).finish_non_exhaustive()
    }
}
