//! A shard's duplicates as the kernels read them. `model/repeats.rs` says what they are for.

use super::points::ShardPoints;
use crate::compute::{Resident, Run};
use crate::kernels::{Confirm, Fingerprint, duplicates_source};
use crate::model::{Points, Repeats, Result, confirm_equal, first_with_fingerprint};

pub(crate) struct Duplicates {
    pub repeats: Repeats,
    /// For each row, how many earlier rows are known to equal it.
    pub earlier: Resident,
}

impl Duplicates {
    /// `originals` are the caller's values, where the device holds only rounded ones.
    pub(super) fn find(
        run: &mut Run<'_>,
        shard: &ShardPoints,
        originals: Option<Points<'_>>,
    ) -> Result<Self> {
        let (points, count) = (&*shard.buffer, shard.count());
        let buffer = run.resident(count * 4)?;
        let row_bytes = shard.design.row_bytes(shard.design.element);
        let word_bytes = 1 << row_bytes.trailing_zeros().min(3);
        let program = run.program(&duplicates_source(run.limits(), word_bytes))?;
        let words = row_bytes / word_bytes;

        let kernel = Fingerprint { points, fingerprints: &buffer, count, words };
        run.launch_items("duplicates", &program, count, &kernel)?;
        let mut firsts = first_with_fingerprint(&run.read(&buffer, count)?);
        if let Some(points) = originals {
            confirm_equal(points, &mut firsts);
        } else {
            run.write(&buffer, &firsts)?;
            let kernel = Confirm { points, originals: &buffer, count, words };
            run.launch_items("duplicates", &program, count, &kernel)?;
            firsts = run.read(&buffer, count)?;
        }

        Self::upload(run, shard, Repeats::new(&firsts), buffer)
    }

    /// The same for a part of the duplicates that have been found.
    pub fn of(run: &mut Run<'_>, shard: &ShardPoints, repeats: Repeats) -> Result<Self> {
        let buffer = run.resident(shard.count() * 4)?;
        Self::upload(run, shard, repeats, buffer)
    }

    fn upload(
        run: &mut Run<'_>,
        shard: &ShardPoints,
        repeats: Repeats,
        buffer: Resident,
    ) -> Result<Self> {
        let mut earlier = vec![0_u32; shard.count()];
        repeats.earlier().for_each(|(row, count)| earlier[row] = count);
        run.write(&buffer, &earlier)?;
        // Other threads use it from their own queues.
        run.wait()?;
        Ok(Self { repeats, earlier: buffer })
    }
}
