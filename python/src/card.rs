//! Searches of tensors where they lie on a CUDA card.
//!
//! Addresses come as plain numbers. `clknn/torch/_on_card.py` is the only caller, and answers for
//! them: each is that of a contiguous tensor of the stated shape and type, on the card.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use clknn::on_cuda::{
    self, CardAtoms, CardPoints, CardRows, Destination, Destinations, Form, Labelled, Memory,
    Replayed, Rounding, Stream, Weighted,
};
use clknn::{ErrorKind, Selector};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::atoms::Cells;
use crate::calls::call;
use crate::elements::with_element;
use crate::exception;
use crate::logging::{DroppedWithoutGil, without_gil};

/// Anything with a `data_ptr`: a tensor, or its storage.
struct OnCard(Memory);

impl OnCard {
    fn memory(tensor: Option<Self>) -> Option<Memory> {
        tensor.map(|Self(memory)| memory)
    }
}

impl<'py> FromPyObject<'_, 'py> for OnCard {
    type Error = PyErr;

    fn extract(tensor: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let address = tensor.call_method0(intern!(tensor.py(), "data_ptr"))?.extract()?;
        // SAFETY: the tensor owns the memory, and the caller answers for its size and its card.
        Ok(Self(unsafe { Memory::new(address, tensor.to_owned().unbind()) }))
    }
}

/// A tensor, the name of its type, its rows and columns, and its clouds as a batch or as offsets.
#[derive(FromPyObject)]
struct Rows<'py>(
    OnCard,
    Bound<'py, PyString>,
    (usize, usize),
    Option<usize>,
    Option<PyReadonlyArray1<'py, usize>>,
);

impl Rows<'_> {
    fn on_card(&self) -> PyResult<CardRows<'_>> {
        let Self(OnCard(memory), element, shape, batch, offsets) = self;
        let rows = match element.to_str()? {
            "bf16" => CardRows::of_bf16(memory.clone(), *shape),
            name => with_element!(name, T => CardRows::new::<T>(memory.clone(), *shape)),
        };
        Ok(match (batch, offsets) {
            (Some(clouds), _) => rows.batch(*clouds),
            (_, Some(offsets)) => rows.offsets(offsets.as_slice()?),
            (None, None) => rows,
        })
    }
}

/// Rows with their metric, the lengths of their box, and whether rows that are not finite are skipped.
#[derive(FromPyObject)]
struct Points<'py>(Rows<'py>, Bound<'py, PyString>, Option<Vec<f64>>, bool);

impl Points<'_> {
    fn on_card(&self) -> PyResult<CardPoints<'_>> {
        let Self(rows, metric, box_lengths, skips_invalid) = self;
        Ok(CardPoints {
            rows: rows.on_card()?,
            metric: metric.to_str()?.parse().map_err(exception)?,
            box_lengths: box_lengths.as_deref(),
            skips_invalid: *skips_invalid,
        })
    }
}

/// A flat tensor, and its length.
type Entries = (OnCard, usize);

/// The vectors of the cells, the batch and the capacity of a neighbour list that a graph replays.
type GivenForReplays = (Option<OnCard>, Option<OnCard>, usize);

/// The queries, whether a point may find itself, the form of the results with its k or `min_points`
/// and whether to pad, the radius, the mask, the labels with whether they are to be the same and have 64 bits,
/// the candidates with their shape, and the results.
#[derive(FromPyObject)]
struct Request<'py>(
    Option<Rows<'py>>,
    bool,
    (Bound<'py, PyString>, usize, bool),
    f64,
    Option<Entries>,
    Option<(Entries, Entries, bool, bool)>,
    Option<(OnCard, (usize, usize))>,
    Results<'py>,
);

impl Request<'_> {
    fn run<T>(&self, search: impl FnOnce(&on_cuda::Request<'_>) -> PyResult<T>) -> PyResult<T> {
        let Self(
            queries,
            includes_self,
            (form, number, pads),
            radius,
            mask,
            labels,
            candidates,
            results,
        ) = self;
        let form = match form.to_str()? {
            "nearest" => Form::Nearest { k: *number, pads: *pads },
            "matches" | "edges" => Form::Matches,
            "counts" => Form::Counts,
            "pairs" => Form::Pairs { has_distances: false },
            "measured pairs" => Form::Pairs { has_distances: true },
            "clusters" => Form::Clusters { min_points: *number },
            other => return Err(PyTypeError::new_err(format!("{other} is no form of results"))),
        };
        let entries = |(OnCard(memory), length): &Entries| (memory.clone(), *length);
        let labelled =
            |(points, queries, wants_same, are_wide): &(Entries, Entries, bool, bool)| Labelled {
                points: entries(points),
                queries: entries(queries),
                wants_same: *wants_same,
                are_wide: *are_wide,
            };
        results.with(|destination| {
            search(&on_cuda::Request {
                queries: queries.as_ref().map(Rows::on_card).transpose()?,
                includes_self: *includes_self,
                form,
                radius: *radius,
                mask: mask.as_ref().map(entries),
                labels: labels.as_ref().map(labelled),
                candidates: candidates
                    .as_ref()
                    .map(|(OnCard(memory), shape)| (memory.clone(), *shape)),
                destination,
            })
        })
    }
}

/// A function that gives the results' tensors, and the name of the distances' type.
#[derive(FromPyObject)]
struct Results<'py>(Bound<'py, PyAny>, Bound<'py, PyString>);

/// The indices, the offsets, the distances and the shifts.
type Tensors = (OnCard, Option<OnCard>, Option<OnCard>, Option<OnCard>);

impl Results<'_> {
    /// Lets `search` ask for them, and raises what the function did, if anything.
    fn with<T>(&self, search: impl FnOnce(Destinations) -> PyResult<T>) -> PyResult<T> {
        let Self(results, distance_type) = self;
        let rounding = match distance_type.to_str()? {
            "f64" => Rounding::F64,
            "f32" => Rounding::F32,
            "f16" => Rounding::F16,
            "bf16" => Rounding::Bf16,
            other => return Err(PyTypeError::new_err(format!("{other} is no type of distance"))),
        };
        let (py, raised) = (results.py(), Arc::new(OnceLock::new()));
        let (results, slot) = (results.clone().unbind(), raised.clone());
        let searched = search(Arc::new(move |entries: usize| {
            let tensors = Python::try_attach(|py| call(results.bind(py), (entries,))?.extract())?;
            let (OnCard(indices), offsets, distances, shifts): Tensors =
                tensors.map_err(|error| slot.set(error)).ok()?;
            let [offsets, distances, shifts] = [offsets, distances, shifts].map(OnCard::memory);
            Some(Destination {
                indices,
                offsets,
                distances: distances.map(|own| (own, rounding)),
                shifts,
            })
        }));
        raised.get().map_or(searched, |error| Err(error.clone_ref(py)))
    }
}

/// Calls a function of a number of bytes, which gives a storage from PyTorch's allocator.
struct Allocator {
    allocate: Py<PyAny>,
    raised: Cell<Option<PyErr>>,
}

impl on_cuda::Allocator for Allocator {
    fn allocate(&self, bytes: usize) -> Option<Memory> {
        match Python::try_attach(|py| call(self.allocate.bind(py), (bytes,))?.extract())? {
            Ok(OnCard(memory)) => Some(memory),
            Err(error) => {
                self.raised.set(Some(error));
                None
            }
        }
    }
}

#[pyclass(frozen, module = "clknn._native")]
pub struct CardIndex(DroppedWithoutGil<on_cuda::CardIndex>);

#[pyclass(frozen, module = "clknn._native")]
pub struct Card {
    card: DroppedWithoutGil<on_cuda::Card>,
    allocate: Py<PyAny>,
}

impl Card {
    /// If the call fails for want of memory, this raises what the allocator did.
    fn on_stream<T: Send>(
        &self,
        py: Python<'_>,
        stream: usize,
        call: impl FnOnce(&on_cuda::Card, Stream) -> clknn::Result<T> + Send,
    ) -> PyResult<T> {
        let (card, allocate) = (&*self.card, self.allocate.clone_ref(py));
        without_gil(py, move || {
            let allocator = Rc::new(Allocator { allocate, raised: Cell::default() });
            // SAFETY: the caller gives PyTorch's current stream on this card.
            let stream = unsafe { Stream::new(stream, allocator.clone()) };
            call(card, stream).map_err(|error| match allocator.raised.take() {
                Some(raised) if error.kind() == ErrorKind::OutOfMemory => raised,
                _ => exception(error),
            })
        })?
    }
}

#[pymethods]
impl Card {
    #[new]
    fn new(py: Python<'_>, ordinal: usize, allocate: Py<PyAny>) -> PyResult<Self> {
        let card = without_gil(py, || on_cuda::Card::open(ordinal).map(Into::into))?;
        Ok(Self { card: card.map_err(exception)?, allocate })
    }

    #[staticmethod]
    fn is_selected(py: Python<'_>, ordinal: usize, selector: &str) -> PyResult<bool> {
        let selector: Selector = selector.parse().map_err(exception)?;
        without_gil(py, || on_cuda::Card::is_selected(ordinal, &selector))?.map_err(exception)
    }

    fn index(&self, py: Python<'_>, stream: usize, points: Points<'_>) -> PyResult<CardIndex> {
        let points = points.on_card()?;
        self.on_stream(py, stream, |card, stream| {
            card.index(stream, &points).map(|index| CardIndex(index.into()))
        })
    }

    fn prepare(
        &self,
        py: Python<'_>,
        stream: usize,
        index: &CardIndex,
        queries: usize,
        k: usize,
    ) -> PyResult<()> {
        self.on_stream(py, stream, |card, stream| card.prepare(stream, &index.0, queries, k))
    }

    fn search(
        &self,
        py: Python<'_>,
        stream: usize,
        index: &CardIndex,
        request: Request<'_>,
    ) -> PyResult<&'static str> {
        request.run(|request| {
            self.on_stream(py, stream, |card, stream| card.search(stream, &index.0, request))
        })
    }

    fn neighbour_list(
        &self,
        py: Python<'_>,
        stream: usize,
        positions: Rows<'_>,
        request: (Cells<'_>, f64, bool, Option<GivenForReplays>),
        results: Results<'_>,
    ) -> PyResult<()> {
        let (cells, radius, is_half) = (&request.0.list()?, request.1, request.2);
        let replayed = request.3.map(|(vectors, batch, capacity)| {
            let [vectors, batch] = [vectors, batch].map(OnCard::memory);
            Replayed { vectors, batch, capacity }
        });
        results.with(|destination| {
            let positions = positions.on_card()?;
            let atoms = CardAtoms { positions, cells, radius, is_half, replayed, destination };
            self.on_stream(py, stream, |card, stream| card.neighbour_list(stream, &atoms))
        })
    }

    /// `found` has the indices, their k and their weights.
    fn add_slopes(
        &self,
        py: Python<'_>,
        stream: usize,
        rows: (Rows<'_>, Rows<'_>, Bound<'_, PyString>),
        found: (OnCard, usize, OnCard),
        gradients: [Option<OnCard>; 2],
    ) -> PyResult<()> {
        let (OnCard(indices), k, OnCard(weights)) = found;
        let weighted = Weighted {
            points: rows.0.on_card()?,
            queries: rows.1.on_card()?,
            metric: rows.2.to_str()?.parse().map_err(exception)?,
            indices: (indices, k),
            weights,
            gradients: gradients.map(OnCard::memory),
        };
        self.on_stream(py, stream, |card, stream| card.add_slopes(stream, &weighted))
    }

    fn search_once(
        &self,
        py: Python<'_>,
        stream: usize,
        points: Points<'_>,
        request: Request<'_>,
    ) -> PyResult<()> {
        let points = points.on_card()?;
        request.run(|request| {
            self.on_stream(py, stream, |card, stream| card.search_once(stream, &points, request))
        })
    }
}
