//! Gives the nearest that were found in a view their own numbers again, and each query its own row.

use super::found::{Delivery, Held};
use crate::index::View;
use crate::kernels::{RenumberResults, exchange_source};
use crate::model::{NO_MATCH, Result, Results, Search, if_able};

/// `order` has the row of each query, as the view has met them. Results that are on the device stay there.
pub(super) fn renumbered(
    held: Held,
    (view, order): (&View, &[u32]),
    search: &Search<'_>,
    delivery: Delivery<'_>,
) -> Result<Held> {
    if !search.skips_self
        && let Some(on_device) =
            if_able(on_device(&held, (view, order), search.k, delivery))?.flatten()
    {
        return Ok(on_device);
    }
    let (found, mut results) = (held.into_host()?, Results::new(order.len(), search.k)?);
    for (nth, &row) in order.iter().enumerate() {
        let own = search.query_index(row as usize);
        let matches = found.row(nth).filter(|&(index, _)| index != NO_MATCH);
        let matches = matches.map(|(index, distance)| (view.rows[index] as usize, distance));
        let is_wanted = |&(index, _): &(usize, f64)| !search.skips_self || index != own;
        results.set_row(row as usize, matches.filter(is_wanted));
    }
    Ok(Held::Host(results))
}

fn on_device(
    held: &Held,
    (view, order): (&View, &[u32]),
    k: usize,
    delivery: Delivery<'_>,
) -> Result<Option<Held>> {
    let &Held::Device { ref accelerator, buffers: ref from, queries, k: found } = held else {
        return Ok(None);
    };
    let buffers = match delivery {
        Delivery::Into(buffers) => buffers.clone(),
        _ => accelerator.result_buffers(queries.saturating_mul(k))?,
    };
    if view.rows_on_device.get().is_none() {
        let _ = view.rows_on_device.set(accelerator.run(|run| run.holding(&view.rows))?.0);
    }
    let program = accelerator.context.program(&exchange_source())?;
    accelerator.run(|run| {
        let (order, entries) = (run.holding(order)?, queries * k);
        let kernel = RenumberResults {
            indices: &from.indices,
            distances: &from.distances,
            rows: view.rows_on_device.get().expect("it has been set"),
            order: &order,
            to_indices: &buffers.indices,
            to_distances: &buffers.distances,
            entries: entries as u64,
            found,
            k,
        };
        run.launch_strided("exchange", &program, entries, &kernel)
    })?;
    Ok(Some(Held::Device { accelerator: accelerator.clone(), buffers, queries, k }))
}
