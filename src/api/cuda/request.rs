//! What the caller says of its memory on the card.

use std::sync::Arc;

use crate::compute::{Accelerator, Buffer, Resident};
use crate::cuda::{self, Memory};
use crate::index::ResidentRows;
use crate::kernels::Rounding;
use crate::model::{
    Division, Element, ElementType, Error, ErrorKind, Metric, Result, Role, UnitCell, check_shape,
};
use crate::strategy::Exits;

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

    /// So many rows and columns of bf16.
    pub fn of_bf16(memory: Memory, shape: (usize, usize)) -> Self {
        Self { memory, element: ElementType::Bf16, shape, division: Division::None }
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

/// Points, and how an index of them is built.
pub struct CardPoints<'a> {
    /// Their values.
    pub rows: CardRows<'a>,
    /// As [`IndexBuilder::metric`](crate::IndexBuilder::metric).
    pub metric: Metric,
    /// As [`IndexBuilder::periodic`](crate::IndexBuilder::periodic).
    pub box_lengths: Option<&'a [f64]>,
    /// As [`IndexBuilder::skip_invalid`](crate::IndexBuilder::skip_invalid).
    pub skips_invalid: bool,
}

/// What a search gives, as the methods of [`Query`](crate::Query) do.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "those methods describe them")]
pub enum Form {
    Nearest { k: usize, pads: bool },
    Matches,
    Counts,
    Pairs { has_distances: bool },
    Clusters { min_points: usize },
}

/// A search. The lengths of its filters count entries.
pub struct Request<'a> {
    /// `None` for the index's own points.
    pub queries: Option<CardRows<'a>>,
    /// Whether such a point may find itself.
    pub includes_self: bool,
    /// What it gives.
    pub form: Form,
    /// The greatest distance of a match.
    pub radius: f64,
    /// A byte for each point, which is 0 to leave it out.
    pub mask: Option<(Memory, usize)>,
    /// A filter by labels.
    pub labels: Option<Labelled>,
    /// As [`Query::candidates`](crate::Query::candidates), in `i64` with these rows and columns.
    pub candidates: Option<(Memory, (usize, usize))>,
    /// Where the results go.
    pub destination: Destinations,
}

/// Says where the results go, or gives `None` to end the call. It is told the length of a radius
/// search's lists. It is asked late, while the card is busy, and has to give the same answer if it is
/// asked again. With no queries, it is not asked.
pub type Destinations = Arc<dyn Fn(usize) -> Option<Destination> + Send + Sync>;

/// A neighbour list, as [`Atoms`](crate::Atoms) describes it.
#[allow(missing_docs, reason = "its methods describe them")]
pub struct CardAtoms<'a> {
    pub positions: CardRows<'a>,
    pub cells: &'a [UnitCell],
    pub radius: f64,
    pub is_half: bool,
    /// Set for a stream that is being captured.
    pub replayed: Option<Replayed>,
    pub destination: Destinations,
}

/// What each replay of a neighbour list reads anew, and its room. The number of pairs goes to the offsets.
pub struct Replayed {
    /// Nine f64 for each cell, which take the place of its own vectors.
    pub vectors: Option<Memory>,
    /// An i64 for each atom, which numbers its structure.
    pub batch: Option<Memory>,
    /// The pairs that there is room for.
    pub capacity: usize,
}

/// The nearest that a search has found, and the weight of each distance in a sum whose gradient is wanted.
pub struct Weighted<'a> {
    /// The points, which may be a batch.
    pub points: CardRows<'a>,
    /// The queries, likewise.
    pub queries: CardRows<'a>,
    /// It is `euclidean`, `sqeuclidean`, `cosine` or `dot`.
    pub metric: Metric,
    /// The k indices of each query, as a search writes them.
    pub indices: (Memory, usize),
    /// These and the gradients are f64 if any rows are, and otherwise f32.
    pub weights: Memory,
    /// What the gradient by the points is added to, and that by the queries.
    pub gradients: [Option<Memory>; 2],
}

/// Labels, which are integers.
pub struct Labelled {
    /// One for each point.
    pub points: (Memory, usize),
    /// One for each query.
    pub queries: (Memory, usize),
    /// Whether a match has the query's label, or else any other.
    pub wants_same: bool,
    /// Whether they have 64 bits, or else 32.
    pub are_wide: bool,
}

/// Room for the results. Its integers are `i64`.
pub struct Destination {
    /// The indices, which are -1 where there is no match, or the counts, the pairs or the clusters.
    pub indices: Memory,
    /// Where each query's matches start. Without them, the queries' indices follow all of the points'.
    pub offsets: Option<Memory>,
    /// They are infinite where there is no match. The nearest always have them.
    pub distances: Option<(Memory, Rounding)>,
    /// Those of a neighbour list, which are `i32`.
    pub shifts: Option<Memory>,
}

impl Destination {
    /// For so many queries, indices and distances.
    pub(super) fn exits(
        own: Option<Self>,
        [queries, indices, distances]: [usize; 3],
    ) -> Result<Exits> {
        let own =
            own.ok_or_else(|| Error::new(ErrorKind::Cancelled, "the results have nowhere to go"))?;
        let over = |memory: &Memory, bytes| Resident::unmetered(borrowed(memory, bytes));
        Ok(Exits {
            indices: over(&own.indices, 8 * indices),
            offsets: own.offsets.map(|memory| over(&memory, 8 * (queries + 1))),
            shifts: own.shifts.map(|memory| over(&memory, 12 * distances)),
            distances: own
                .distances
                .map(|(memory, rounding)| (over(&memory, distances * rounding.bytes()), rounding)),
        })
    }
}

pub(super) fn borrowed(memory: &Memory, bytes: usize) -> Buffer {
    Buffer::Cuda(cuda::Buffer::over(memory.clone(), bytes))
}
