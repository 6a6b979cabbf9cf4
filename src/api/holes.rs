//! Rows with a NaN or an infinity, where the caller has asked to skip them.
//!
//! Each is replaced by a copy of a valid row, so that no lower layer meets one and every row keeps
//! its number. A mask then hides such a point, and a radius of NaN such a query.

use std::sync::Arc;

use ndarray::Array2;

use crate::host::check_suspects;
use crate::index::{Origin, Rows};
use crate::model::{Element, Metric, PointSource, Points, Result, Scatter};

pub(super) struct Holes {
    pub is_valid: Vec<bool>,
    /// The rows that are not, as they were given.
    rows: Arc<dyn PointSource>,
}

impl Holes {
    /// The rows as they were given, from those whose holes were filled.
    pub fn restored<T: Element>(&self, filled: Points<'_>) -> Result<Array2<T>> {
        let own = self.rows.points().to_array()?;
        if own.nrows() == filled.rows() {
            return Ok(own);
        }
        let mut all = filled.to_array()?;
        let places = (0..self.is_valid.len()).filter(|&row| !self.is_valid[row]);
        places.zip(own.rows()).for_each(|(row, values)| all.row_mut(row).assign(&values));
        Ok(all)
    }
}

/// `None` if every row is valid.
pub(super) fn fill_holes(
    rows: &mut Rows<'_>,
    origin: &mut Origin,
    metric: Metric,
    refuses: impl Fn(&[f64]) -> Option<String> + Sync,
) -> Result<Option<Holes>> {
    if std::mem::replace(&mut origin.is_finite, true) {
        return Ok(None);
    }
    let points = rows.move_to_host()?.points();
    if points.check_finite().is_ok() {
        return Ok(None);
    }
    let is_valid = points.finite_rows();
    // A copy of a row that is refused would be named in its place.
    let whose = format!(" of the {}", origin.role.name());
    check_suspects(points, (&whose, origin.first_row), |row| is_valid[row], refuses)?;
    let (valid, invalid): (Vec<u32>, Vec<u32>) =
        (0..points.rows() as u32).partition(|&row| is_valid[row as usize]);
    let filled: Arc<dyn PointSource> = if valid.is_empty() {
        // Zeros lie in any periodic box, but `cosine` refuses them.
        let value = if metric.definition().objection.is_some() { 1_f32 } else { 0.0 };
        Arc::new(Array2::from_elem((points.rows(), points.columns()), value))
    } else {
        // The copies are spread out, since a heap of equal points is slow.
        let source = |(row, &is_valid): (usize, &bool)| match is_valid {
            true => row as u32,
            false => valid[Scatter::roughly(row, valid.len())],
        };
        points.select(&Vec::from_iter(is_valid.iter().enumerate().map(source)), 0)?
    };
    let holes = Holes { rows: points.select(&invalid, 0)?, is_valid };
    *rows = filled.into();
    Ok(Some(holes))
}
