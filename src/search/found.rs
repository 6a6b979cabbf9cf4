//! What a search comes back as. A radius search has rows of no entries, and its harvest has the pairs.

use std::sync::Arc;

use crate::compute::{Accelerator, ResultBuffers, refuse_after_fork};
use crate::model::{Report, Result, Results};
use crate::strategy::Outlet;

/// Where the caller would like the results. They are on the host wherever that has had a hand in them.
#[derive(Clone, Copy)]
pub(crate) enum Delivery<'a> {
    /// Where the queries are.
    WithQueries,
    OnDevice,
    /// In these buffers. With no room to search on their device, that is an error.
    Into(&'a ResultBuffers),
    /// The same for a radius search.
    Through(Outlet<'a>),
}

/// Results whose indices are rows of the whole index.
pub(crate) struct Found {
    pub held: Held,
    pub report: Report,
}

pub(crate) enum Held {
    Host(Results),
    Device { accelerator: Arc<Accelerator>, buffers: ResultBuffers, queries: usize, k: usize },
}

impl Held {
    pub fn into_host(self) -> Result<Results> {
        match self {
            Self::Host(results) => Ok(results),
            on_device => on_device.copy_to_host(),
        }
    }

    pub fn copy_to_host(&self) -> Result<Results> {
        match self {
            Self::Host(results) => Ok(results.clone()),
            Self::Device { accelerator, buffers, queries, k } => {
                refuse_after_fork()?;
                let mut results = Results::new(*queries, *k)?;
                accelerator.download(&buffers.indices, &buffers.distances, results.rows())?;
                Ok(results)
            }
        }
    }
}
