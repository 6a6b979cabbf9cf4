//! A neighbour list on a stream that is being captured.

use std::sync::Arc;

use super::request::{CardAtoms, Destination, Replayed, borrowed};
use crate::api::options::check_radius;
use crate::compute::Accelerator;
use crate::model::{Clouds, Error, Metric, Result, Role};
use crate::strategy::AllAtoms;

pub(super) fn list_for_replays(
    accelerator: &Arc<Accelerator>,
    given: &CardAtoms<'_>,
    replayed: &Replayed,
) -> Result<()> {
    let (atoms, cells) = (&given.positions.on(accelerator, Role::Points)?, given.cells);
    let clouds = Clouds::new(given.positions.division, atoms.rows, "positions")?;
    if replayed.batch.is_none() && ![1, clouds.count()].contains(&cells.len()) || cells.is_empty() {
        return Err(Error::invalid(format!(
            "there are {} cells for {} structures",
            cells.len(),
            clouds.count()
        )));
    }
    let Replayed { capacity, .. } = *replayed;
    let exits = Destination::exits((given.destination)(capacity), [0, 2 * capacity, capacity])?;
    let vectors = replayed.vectors.as_ref().map(|memory| borrowed(memory, 72 * cells.len()));
    let batch = replayed.batch.as_ref().map(|memory| borrowed(memory, 8 * atoms.rows));
    let radius = check_radius(given.radius, Metric::Euclidean)?;
    let listed = accelerator.run(|run| {
        let numbers =
            (0..clouds.count()).flat_map(|cloud| clouds.rows(cloud).map(move |_| cloud as i64));
        let by_offsets =
            (clouds.count() > 1).then(|| run.holding(&Vec::from_iter(numbers))).transpose()?;
        let (vectors, batch) = (vectors.as_ref(), batch.as_ref().or(by_offsets.as_deref()));
        AllAtoms { atoms, cells, vectors, batch, radius, is_half: given.is_half, capacity }
            .list(run, &exits)
    });
    listed.map(drop)
}
