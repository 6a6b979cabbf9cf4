//! A shard's duplicates as the kernels read them. `model/repeats.rs` says what they are for.

use super::points::ShardPoints;
use crate::compute::{Resident, Run};
use crate::kernels::{ElectRows, ListRepeats, NoteEarlier, StartTable, duplicates_source};
use crate::model::{Points, Repeats, Result, confirm_equal};

pub(crate) struct Duplicates {
    pub repeats: Repeats,
    /// For each row, how many earlier rows are known to equal it.
    pub earlier: Resident,
    /// As [`Repeats::heaps`] gives them.
    pub heaps: Resident,
}

impl Duplicates {
    /// `originals` are the caller's values, where the device holds only rounded ones.
    pub(super) fn find(
        run: &mut Run<'_>,
        shard: &ShardPoints,
        originals: Option<Points<'_>>,
    ) -> Result<Self> {
        let (points, count) = (&*shard.buffer, shard.count());
        let (earlier, votes, list) =
            (run.resident(4 * count)?, run.resident(8 * count)?, run.resident(8 * count)?);
        let row_bytes = shard.design.row_bytes(shard.design.element);
        let word_bytes = 1 << row_bytes.trailing_zeros().min(3);
        let program = run.program(&duplicates_source(run.limits(), word_bytes))?;
        let words = row_bytes / word_bytes;

        let (places, votes, repeats) = (&*earlier, &*votes, &*list);
        run.launch_items("duplicates", &program, count, &StartTable { votes, repeats, count })?;
        run.launch_items(
            "duplicates",
            &program,
            count,
            &ElectRows { points, places, votes, count, words },
        )?;
        run.launch_items(
            "duplicates",
            &program,
            count,
            &ListRepeats { points, places, votes, repeats, count, words },
        )?;
        let listed = run.read::<u32>(repeats, 1)?[0] as usize;
        let mut pairs = run.read_range(repeats, 1..1 + listed)?;
        originals.inspect(|&points| confirm_equal(points, &mut pairs));

        let repeats = Repeats::new(&pairs);
        let (heaps, heaped) = (run.holding(repeats.heaps())?, repeats.heaps().len());
        if heaped > 0 {
            run.launch_items(
                "duplicates",
                &program,
                heaped,
                &NoteEarlier { heaps: &heaps, earlier: &earlier, heaped },
            )?;
        }
        // Other threads use it from their own queues.
        run.wait().map(|()| Self { repeats, earlier, heaps })
    }
}
