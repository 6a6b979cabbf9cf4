//! Makes the problem of a named workload, and keeps its points for the next one.

use std::sync::Arc;

use anyhow::Result;
use clknn::formats::{Matrix, Store};
use clknn::ndarray::Array2;

use super::generate::{Data, Value};
use super::problem::Problem;
use super::workload::{Element, Queries, Workload};

/// Everything that the points depend on: their rows, columns, type and kind.
type Recipe = (usize, usize, Element, Data);

#[derive(Default)]
pub struct Supply {
    last_points: Option<(Recipe, Arc<Matrix>)>,
}

impl Supply {
    pub fn has_points_of(&self, workload: Workload, data: Data) -> bool {
        self.last_points.as_ref().is_some_and(|(last, _)| *last == recipe(workload, data))
    }

    pub fn problem(&mut self, workload: Workload, data: Data) -> Result<Problem> {
        // Other points are freed before these are made.
        let kept = self.last_points.take().filter(|(last, _)| *last == recipe(workload, data));
        let points = match kept {
            Some((_, points)) => points,
            None => matrix(workload, data, Side::Points)?,
        };
        self.last_points = Some((recipe(workload, data), Arc::clone(&points)));
        let queries = match workload.queries {
            Queries::Separate(_) => matrix(workload, data, Side::Queries)?,
            Queries::Own { .. } => Arc::clone(&points),
        };
        Ok(Problem::new(workload, data.name(), points, queries))
    }
}

fn recipe(workload: Workload, data: Data) -> Recipe {
    (workload.n, workload.d, workload.element, data)
}

enum Side {
    Points,
    Queries,
}

fn matrix(workload: Workload, data: Data, side: Side) -> Result<Arc<Matrix>> {
    fn values<T: Value>(workload: Workload, data: Data, side: Side, d: usize) -> Result<Array2<T>> {
        match side {
            Side::Points => data.points(workload.n, d),
            Side::Queries => data.queries(workload.m(), d),
        }
    }
    let d = workload.d;
    Ok(Arc::new(match workload.element {
        Element::F32 => Matrix::F32(Store::Owned(values(workload, data, side, d)?)),
        Element::F16 => Matrix::F16(Store::Owned(values(workload, data, side, d)?)),
        Element::U8 => Matrix::U8(Store::Owned(values(workload, data, side, d)?)),
        Element::Bits => data.to_bits(&values(workload, data, side, d.saturating_mul(8))?),
    }))
}
