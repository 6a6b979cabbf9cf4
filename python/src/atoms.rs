//! Neighbour lists of atoms.

use clknn::UnitCell;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::arrays::{Rows, signed};
use crate::engine::Engine;
use crate::interrupt::watched;
use crate::results::{Distances, Indices, Report};

/// The vectors of each cell, and its periodic axes. Either has one entry for all, or one for each.
#[derive(FromPyObject)]
pub struct Cells<'py>(PyReadonlyArray3<'py, f64>, PyReadonlyArray2<'py, bool>);

impl Cells<'_> {
    pub fn list(&self) -> PyResult<Vec<UnitCell>> {
        let vectors = self.0.as_slice()?.as_chunks().0.as_chunks().0;
        let axes = self.1.as_slice()?.as_chunks().0;
        let each =
            vectors.iter().cycle().zip(axes.iter().cycle()).take(vectors.len().max(axes.len()));
        Ok(each.map(|(&vectors, &axes)| UnitCell::new(vectors).periodic(axes)).collect())
    }
}

/// The pairs and the shifts are flat.
#[pyfunction]
pub fn neighbour_list<'py>(
    py: Python<'py>,
    engine: &Engine,
    positions: Rows<'_>,
    request: (Cells<'_>, f64, bool),
) -> PyResult<(Indices<'py>, Bound<'py, PyArray1<i32>>, Distances<'py>, Report)> {
    let (cells, radius, is_half) = request;
    let atoms = engine.0.atoms(positions.matrix.points()).cells(&cells.list()?).half(is_half);
    let atoms = positions.offsets()?.into_iter().fold(atoms, clknn::Atoms::offsets);
    let list = watched(py, &None, |watch| atoms.on_progress(watch).neighbour_list(radius))?;
    let (report, (pairs, shifts, distances)) = (list.report().into(), list.into_parts());
    let (pairs, shifts) = (pairs.into_raw_vec_and_offset().0, shifts.into_raw_vec_and_offset().0);
    Ok((signed(py, pairs), shifts.into_pyarray(py), distances.into_pyarray(py), report))
}
