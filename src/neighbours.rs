//! The results of a search, on the host or still on the device.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2};

use crate::accelerator::{Accelerator, ResultBuffers};
use crate::points::zeroed;
use crate::ranking::Rows;
use crate::runtime::refuse_after_fork;
use crate::{Report, Result};

/// The nearest points of each query: a row for each, best first, ties by lower index.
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
pub struct DeviceNeighbours(pub(crate) Held);

pub(crate) enum Held {
    Device {
        accelerator: Arc<Accelerator>,
        /// `None` only during the drop.
        buffers: Option<ResultBuffers>,
        shape: (usize, usize),
        report: Report,
    },
    Host(Neighbours),
}

impl Neighbours {
    pub(crate) fn waiting_on_host(self) -> DeviceNeighbours {
        DeviceNeighbours(Held::Host(self))
    }
}

impl DeviceNeighbours {
    /// Where and how the search ran.
    pub fn report(&self) -> &Report {
        match &self.0 {
            Held::Device { report, .. } => report,
            Held::Host(neighbours) => &neighbours.report,
        }
    }

    /// Copies the results to the host.
    ///
    /// # Errors
    /// If the host has no room for them, or the driver fails.
    pub fn download(&self) -> Result<Neighbours> {
        match &self.0 {
            Held::Device { accelerator, buffers, shape: (queries, k), report } => {
                refuse_after_fork()?;
                let (mut indices, mut distances) = (zeroed(*queries, *k)?, zeroed(*queries, *k)?);
                if let Some(buffers) = buffers {
                    let rows = Rows::of(&mut indices, &mut distances);
                    accelerator.download((&buffers.indices, &buffers.distances), rows)?;
                }
                Ok(Neighbours { indices, distances, report: report.clone() })
            }
            Held::Host(neighbours) => Ok(neighbours.clone()),
        }
    }
}

impl Drop for DeviceNeighbours {
    fn drop(&mut self) {
        if let Held::Device { accelerator, buffers, .. } = &mut self.0
            && let Some(buffers) = buffers.take()
            && refuse_after_fork().is_ok()
        {
            accelerator.keep_spare(buffers);
        }
    }
}

impl fmt::Debug for DeviceNeighbours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceNeighbours").field("report", self.report()).finish_non_exhaustive()
    }
}
