//! The backward pass of a search for the nearest, in one kernel.

use std::sync::Arc;

use super::request::{Weighted, borrowed};
use crate::compute::{Accelerator, Grid};
use crate::kernels::{AddSlopes, slopes_source};
use crate::model::{Division, ElementType, Result, Role};

const WARP: usize = 32;
const GROUP_SIZE: usize = 4 * WARP;

pub(super) fn add_slopes(accelerator: &Arc<Accelerator>, given: &Weighted<'_>) -> Result<()> {
    let (points, queries) = (
        given.points.on(accelerator, Role::Points)?,
        given.queries.on(accelerator, Role::Queries)?,
    );
    let (elements, columns, k) =
        ([points.element, queries.element], points.columns, given.indices.1);
    let (pairs, real_bytes) =
        (queries.rows * k, if elements.contains(&ElementType::F64) { 8 } else { 4 });
    if pairs == 0 {
        return Ok(());
    }
    let clouds = if let Division::Equal(clouds) = given.points.division { clouds } else { 1 };
    let weights = &borrowed(&given.weights, pairs * real_bytes);
    let [of_points, of_queries] = [(0, &points), (1, &queries)].map(|(side, own)| {
        given.gradients[side]
            .as_ref()
            .map(|memory| borrowed(memory, own.rows * columns * real_bytes))
    });
    let team = columns.next_power_of_two().min(WARP);
    let kernel = AddSlopes {
        points: &points.buffer,
        queries: &queries.buffer,
        indices: &borrowed(&given.indices.0, pairs * 8),
        weights,
        // Any buffer stands in for one that is not written.
        of_points: of_points.as_ref().unwrap_or(weights),
        of_queries: of_queries.as_ref().unwrap_or(weights),
        pairs: pairs as u64,
        k,
        cloud_points: points.rows / clouds,
        cloud_queries: queries.rows / clouds,
        columns,
        team,
        wants_points: of_points.is_some(),
        wants_queries: of_queries.is_some(),
    };
    let program = accelerator.context.program(&slopes_source(
        accelerator.limits(),
        given.metric,
        elements,
    ))?;
    let grid = Grid { groups: [(pairs * team).div_ceil(GROUP_SIZE), 1], group_size: GROUP_SIZE };
    accelerator.run(|run| run.launch("slopes", &program, grid, &kernel)).map(drop)
}
