//! Finds the k nearest in an index as it is, on the device alone where that is possible.

use super::found::{Delivery, Found, Held};
use super::schedule::{share_out, with_retries};
use super::shards::search_in_place;
use crate::index::{DeviceReplica, Replicas, ResidentRows, Rows};
use crate::model::{Error, Result, Results, Search, if_able};

pub(super) fn nearest_in_index(
    replicas: &Replicas,
    mut queries: Rows<'_>,
    search: Search<'_>,
    delivery: Delivery<'_>,
) -> Result<Found> {
    let attempt = replicas.sole_replica(search.k).and_then(|replica| match (&queries, delivery) {
        (Rows::Device(rows), _) => Some(in_place(replica, rows, search, delivery)),
        (Rows::Host(rows), Delivery::OnDevice) => {
            let uploaded = ResidentRows::upload(&replica.accelerator, rows.points());
            Some(uploaded.and_then(|rows| in_place(replica, &rows, search, delivery)))
        }
        (Rows::Host(_), _) => None,
    });
    if let Delivery::Into(_) = delivery {
        let no_room = || Err(Error::out_of_memory("the search does not fit on the card"));
        return attempt.unwrap_or_else(no_room);
    }
    if let Some(found) = attempt.map(if_able).transpose()?.flatten() {
        return Ok(found);
    }
    let queries = queries.move_to_host()?.points();
    let mut results = Results::new(queries.rows(), search.k)?;
    let report = share_out(&replicas.list, queries, search, results.rows())?;
    Ok(Found { held: Held::Host(results), report })
}

fn in_place(
    replica: &DeviceReplica,
    queries: &ResidentRows,
    search: Search<'_>,
    delivery: Delivery<'_>,
) -> Result<Found> {
    let (accelerator, k) = (replica.accelerator.clone(), search.k);
    let buffers = match delivery {
        Delivery::Into(buffers) => buffers.clone(),
        _ => accelerator.result_buffers(queries.rows.saturating_mul(k))?,
    };
    let report = with_retries(replica, &mut accelerator.budget(), |budget| {
        search_in_place(replica, queries.borrowed(), search, budget, &buffers)
    })?;
    Ok(Found { held: Held::Device { accelerator, buffers, queries: queries.rows, k }, report })
}
