//! The entry to this layer. It serves the options that no strategy knows: a radius for each query,
//! and a periodic box.

use super::found::{Found, Held};
use super::periodic::wrap_around;
use super::subsets::nearest_allowed;
use crate::index::{Replicas, Rows};
use crate::model::{NO_MATCH, Result, Results, Search};

/// Leaves the results on the device if the queries are there, and the host has nothing to add.
pub(crate) fn nearest(
    replicas: &Replicas,
    mut queries: Rows<'_>,
    search: Search<'_>,
) -> Result<Found> {
    if !search.ends_on_host() {
        return nearest_allowed(replicas, queries, search);
    }
    let Found { held, mut report } = nearest_allowed(replicas, queries.clone(), search)?;
    let mut results = held.into_host()?;
    if let Some(periodic) = search.periodic {
        let queries = queries.move_to_host()?.points();
        wrap_around(replicas, queries, (search, periodic), &mut results, &mut report)?;
    }
    if search.radii.is_some() {
        cut_at_own_radii(&mut results, &search);
    }
    Ok(Found { held: Held::Host(results), report })
}

fn cut_at_own_radii(Results { indices, distances }: &mut Results, search: &Search<'_>) {
    for ((row, rank), distance) in distances.indexed_iter_mut() {
        let radius = search.radius_of(row);
        if *distance > radius || radius.is_nan() {
            (indices[[row, rank]], *distance) = (NO_MATCH, f64::INFINITY);
        }
    }
}
