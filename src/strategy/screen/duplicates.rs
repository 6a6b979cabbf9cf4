//! Which of a shard's duplicates a screen may leave out of one search.

use std::sync::Arc;

use crate::compute::Run;
use crate::index::Duplicates;
use crate::kernels::{CopyMask, duplicates_source};
use crate::model::{AddressedFilters, Result, Search, if_able};
use crate::strategy::finish::contract::Finish;
use crate::strategy::shard_search::ShardSearch;

/// Says whether this search can leave any out. If so, what the screens have learned no longer holds.
pub(crate) fn find_duplicates(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    finish: &dyn Finish,
) -> Result<bool> {
    let originals = finish.originals().map(|originals| originals.task.points);
    let found = if_able(on.shard.find_duplicates(run, originals))?;
    let matter = needless_duplicates(run, on, found)?.is_some();
    if matter {
        on.shard.forget_experiences();
    }
    Ok(matter)
}

/// A shard's duplicates as they count for this search, if it can leave any of them out.
pub(super) fn needless_duplicates(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    all: Option<Arc<Duplicates>>,
) -> Result<Option<Arc<Duplicates>>> {
    let (points, k) = (on.points(), on.search.scanned_k());
    let Some(all) = all.filter(|all| all.repeats.matter_for(k)) else { return Ok(None) };
    let mask = on.search.addressed.mask.map(|_| read_mask(run, on)).transpose()?;
    let addressed = AddressedFilters { mask: None, ..on.search.addressed };
    let search = Search { mask: mask.as_deref().or(on.search.mask), addressed, ..on.search };
    match all.repeats.alike_in(&search, points.range.clone()) {
        None => Ok(Some(all)),
        Some(own) if own.matter_for(k) => {
            Ok(if_able(Duplicates::of(run, points, own))?.map(Arc::new))
        }
        Some(_) => Ok(None),
    }
}

/// That of a search whose filters lie on the device. Its shard has all the points.
fn read_mask(run: &mut Run<'_>, on: &ShardSearch<'_>) -> Result<Vec<bool>> {
    let (count, program) = (on.points().count(), run.program(&duplicates_source(run.limits(), 8))?);
    let words = count.div_ceil(32);
    let (search, mask) = (&*run.holding(&on.encoded)?, &*run.resident(4 * words)?);
    run.launch_items("duplicates", &program, words, &CopyMask { search, mask, words })?;
    let bits: Vec<u32> = run.read(mask, words)?;
    Ok((0..count).map(|row| bits[row / 32] >> (row % 32) & 1 == 1).collect())
}
