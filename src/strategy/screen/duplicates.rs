//! Which of a shard's duplicates a screen may leave out of one search.

use crate::compute::{Resident, Run};
use crate::index::Duplicates;
use crate::kernels::{CountStandIns, duplicates_source};
use crate::model::{Result, if_able};
use crate::strategy::finish::contract::Finish;
use crate::strategy::shard_search::ShardSearch;

/// Says whether this search may leave any out. If so, what the screens have learned no longer holds.
pub(crate) fn find_duplicates(
    run: &mut Run<'_>,
    on: &ShardSearch<'_>,
    finish: &dyn Finish,
) -> Result<bool> {
    let originals = finish.originals().map(|originals| originals.task.points);
    let found = if_able(on.shard.find_duplicates(run, originals))?;
    let matter = found.is_some_and(|all| all.repeats.matter_for(on.search.scanned_k()));
    if matter {
        on.shard.forget_experiences();
    }
    Ok(matter)
}

/// For each point, how many earlier duplicates stand in for it in this search, if that may leave any out.
pub(super) fn stand_ins(run: &mut Run<'_>, on: &ShardSearch<'_>) -> Result<Option<Resident>> {
    let (count, enough) = (on.points().count(), on.search.scanned_k());
    let Some(all) = on.shard.duplicates_for(enough) else {
        return Ok(None);
    };
    let Duplicates { repeats, earlier, heaps } = &*all;
    if !on.search.has_filters() && on.search.point_clouds.count() == 1 {
        return Ok(Some(earlier.clone()));
    }
    let counted = |run: &mut Run<'_>| {
        let program = run.program(&duplicates_source(run.limits(), 8))?;
        let (search, own) = (&*run.holding(&on.encoded)?, run.resident(4 * count)?);
        let (stand_ins, heaped) = (&*own, repeats.heaps().len());
        let kernel = CountStandIns { search, heaps, earlier, stand_ins, count, heaped, enough };
        run.launch_items("duplicates", &program, count, &kernel).map(|()| own)
    };
    if_able(counted(run))
}
