//! Finds the k nearest in an index as it is, on the device alone where that is possible.

use super::found::{Found, Held};
use super::schedule::{share_out, with_retries};
use super::shards::search_in_place;
use crate::compute::ResultBuffers;
use crate::index::{DeviceReplica, Replica, Replicas, ResidentRows, Rows};
use crate::model::{Report, Result, Results, Search, if_able};
use crate::plan::Load;
use crate::strategy::least_seconds;

/// Leaves the results on the device if the queries are there, and if they fit.
pub(super) fn nearest_in_index(
    replicas: &Replicas,
    mut queries: Rows<'_>,
    search: Search<'_>,
) -> Result<Found> {
    let (count, k) = (queries.rows(), search.k);
    if let (Some(replica), Rows::Device(rows)) = (replicas.sole_replica(k), &queries) {
        let on_device = || {
            let buffers = replica.accelerator.result_buffers(count.saturating_mul(k))?;
            let report = nearest_into(replica, rows, search, &buffers)?;
            let accelerator = replica.accelerator.clone();
            Ok(Found { held: Held::Device { accelerator, buffers, queries: count, k }, report })
        };
        if let Some(found) = if_able(on_device())? {
            return Ok(found);
        }
    }
    let queries = queries.move_to_host()?.points();
    let mut results = Results::new(count, k)?;
    let report = share_out(&replicas.list, queries, search, results.rows())?;
    Ok(Found { held: Held::Host(results), report })
}

/// Writes the results to these buffers. `replica` is the index's sole one for this k.
pub(crate) fn nearest_into(
    replica: &DeviceReplica,
    queries: &ResidentRows,
    search: Search<'_>,
    results: &ResultBuffers,
) -> Result<Report> {
    with_retries(replica, &mut replica.accelerator.budget(), |budget| {
        search_in_place(replica, queries.borrowed(), search, budget, results)
    })
}

/// How long that would take on the first device, for ordinary data.
pub(super) fn seconds_in_index(replicas: &Replicas, load: Load) -> f64 {
    match &replicas.list[0] {
        Replica::Host(replica) => replica.shard.lasting_seconds(load),
        Replica::Device(DeviceReplica { accelerator, .. }) => {
            least_seconds(accelerator.limits(), accelerator.budget(), load, true)
        }
    }
}
