//! What the caller says of its memory on the card.

use std::sync::Arc;

use crate::compute::{Accelerator, Buffer, Resident};
use crate::cuda::{self, Memory};
use crate::index::ResidentRows;
use crate::kernels::Rounding;
use crate::model::{Division, Element, ElementType, Result, Role, check_shape};

/// Points or queries that lie row after row, from an address that is a multiple of 128.
pub struct CardRows<'a> {
    memory: Memory,
    element: ElementType,
    shape: (usize, usize),
    pub(super) division: Division<'a>,
}

impl<'a> CardRows<'a> {
    /// So many rows and columns of `T`.
    pub fn new<T: Element>(memory: Memory, shape: (usize, usize)) -> Self {
        Self { memory, element: ElementType::of::<T>(), shape, division: Division::None }
    }

    /// As [`IndexBuilder::batch`](crate::IndexBuilder::batch).
    pub fn batch(self, clouds: usize) -> Self {
        Self { division: Division::Equal(clouds), ..self }
    }

    /// As [`IndexBuilder::offsets`](crate::IndexBuilder::offsets).
    pub fn offsets(self, offsets: &'a [usize]) -> Self {
        Self { division: Division::Offsets(offsets), ..self }
    }

    pub(super) fn on(&self, accelerator: &Arc<Accelerator>, role: Role) -> Result<ResidentRows> {
        check_shape(self.shape, role.name())?;
        let buffer = borrowed(&self.memory, self.shape.0 * self.shape.1 * self.element.bytes());
        Ok(ResidentRows::new(accelerator, Resident::unmetered(buffer), self.element, self.shape))
    }
}

/// A search for the k nearest. The lengths of its filters count entries.
pub struct Request<'a> {
    /// `None` for the index's own points.
    pub queries: Option<CardRows<'a>>,
    /// Whether such a point may find itself.
    pub includes_self: bool,
    /// The length of each row of the results.
    pub k: usize,
    /// The greatest distance of a match.
    pub radius: f64,
    /// A byte for each point, which is 0 to leave it out.
    pub mask: Option<(Memory, usize)>,
    /// A filter by labels.
    pub labels: Option<Labelled>,
    /// Says where the results go, or gives `None` to end the call. It is asked late, while the card is
    /// busy, and has to give the same answer if it is asked again.
    pub destination: Arc<dyn Fn() -> Option<Destination> + Send + Sync>,
}

/// Labels of 32 bits.
pub struct Labelled {
    /// One for each point.
    pub points: (Memory, usize),
    /// One for each query.
    pub queries: (Memory, usize),
    /// Whether a match has the query's label, or else any other.
    pub wants_same: bool,
}

/// Room for k results for each query.
pub struct Destination {
    /// They are `i64`, and -1 where there is no match.
    pub indices: Memory,
    /// They are infinite where there is no match.
    pub distances: Memory,
    /// Their type.
    pub rounding: Rounding,
}

pub(super) fn borrowed(memory: &Memory, bytes: usize) -> Buffer {
    Buffer::Cuda(cuda::Buffer::over(memory.clone(), bytes))
}
