//! Searches an index as it is, on the device alone where that is possible.

use super::found::{Delivery, Found, Held};
use super::schedule::{share_out, with_retries};
use super::shards::{Goal, search_in_place};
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
        (Rows::Host(_), Delivery::WithQueries) => None,
        (Rows::Host(rows), _) => {
            let uploaded = ResidentRows::upload(&replica.accelerator, rows.points());
            Some(uploaded.and_then(|rows| in_place(replica, &rows, search, delivery)))
        }
    });
    if let Delivery::Into(_) | Delivery::Through(_) = delivery {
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
    let (accelerator, k, budget) =
        (replica.accelerator.clone(), search.k, &mut replica.accelerator.budget());
    let attempts = |goal: Goal<'_>, budget| {
        with_retries(replica, (search, budget), |search, budget| {
            search_in_place(replica, queries.borrowed(), search, budget, goal)
        })
    };
    let buffers = match delivery {
        _ if search.harvest.is_some() => {
            let outlet = if let Delivery::Through(outlet) = delivery { Some(outlet) } else { None };
            let report = attempts(Goal::Within(outlet), budget)?;
            return Ok(Found { held: Held::Host(Results::new(queries.rows, 0)?), report });
        }
        Delivery::Into(buffers) => buffers.clone(),
        _ => accelerator.result_buffers(queries.rows.saturating_mul(k))?,
    };
    let report = attempts(Goal::Nearest(&buffers), budget)?;
    Ok(Found { held: Held::Device { accelerator, buffers, queries: queries.rows, k }, report })
}
