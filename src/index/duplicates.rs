//! Equal points. One with k earlier duplicates is never among the k best, so leaving such points out
//! keeps heaps of duplicates from flooding the candidates.

use std::collections::HashMap;

use super::points::ShardPoints;
use crate::compute::{Resident, Run};
use crate::kernels::{Confirm, Fingerprint, duplicates_source};
use crate::model::{Points, Result, Search};

pub(crate) struct Duplicates {
    /// For each row, how many earlier rows are known to equal it.
    pub earlier: Resident,
    most_earlier: usize,
    /// Each row that has a duplicate, with the first row that equals it. They ascend.
    repeated: Vec<(u32, u32)>,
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
            confirm_on_host(points, &mut firsts);
        } else {
            run.write(&buffer, &firsts)?;
            let kernel = Confirm { points, originals: &buffer, count, words };
            run.launch_items("duplicates", &program, count, &kernel)?;
            firsts = run.read(&buffer, count)?;
        }

        let mut seen = vec![0_u32; count];
        let count_earlier = |first: u32| {
            seen[first as usize] += 1;
            seen[first as usize] - 1
        };
        let earlier: Vec<u32> = firsts.iter().copied().map(count_earlier).collect();
        let repeated = (0..).zip(firsts).filter(|&(_, first)| seen[first as usize] > 1).collect();
        Ok(Self { repeated, ..Self::upload(run, buffer, &earlier)? })
    }

    fn upload(run: &mut Run<'_>, buffer: Resident, earlier: &[u32]) -> Result<Self> {
        run.write(&buffer, earlier)?;
        // Other threads use it from their own queues.
        run.wait()?;
        let most_earlier = earlier.iter().copied().max().unwrap_or(0) as usize;
        Ok(Self { earlier: buffer, most_earlier, repeated: Vec::new() })
    }

    /// A duplicate stands in for another only if every query that may have one may have the other.
    /// So this counts those that pass the mask, and that share their cloud and their labels.
    pub fn alike_in(
        &self,
        run: &mut Run<'_>,
        shard: &ShardPoints,
        search: &Search<'_>,
    ) -> Result<Self> {
        let (mut earlier, mut seen) = (vec![0; shard.count()], HashMap::new());
        for &(row, first) in &self.repeated {
            let point = shard.range.start + row as usize;
            if search.mask.is_none_or(|mask| mask[point]) {
                let labels = [search.same_label, search.other_labels]
                    .map(|labels| labels.map_or(0, |labels| labels.points[point]));
                let count = seen.entry((first, search.point_clouds.holding(point), labels));
                let count: &mut u32 = count.or_default();
                (earlier[row as usize], *count) = (*count, *count + 1);
            }
        }
        let buffer = run.resident(shard.count() * 4)?;
        Self::upload(run, buffer, &earlier)
    }

    /// Whether any point can be left out of a search for `k`.
    pub fn matter_for(&self, k: usize) -> bool {
        self.most_earlier >= k
    }
}

/// For each row, the first row with the same fingerprint.
fn first_with_fingerprint(fingerprints: &[u32]) -> Vec<u32> {
    let mut keyed: Vec<u64> =
        fingerprints.iter().zip(0..).map(|(&print, row)| u64::from(print) << 32 | row).collect();
    keyed.sort_unstable();
    let mut firsts = vec![0; fingerprints.len()];
    for alike in keyed.chunk_by(|a, b| a >> 32 == b >> 32) {
        alike.iter().for_each(|&key| firsts[key as u32 as usize] = alike[0] as u32);
    }
    firsts
}

/// `confirm` in `duplicates.cl`, on the host.
fn confirm_on_host(points: Points<'_>, firsts: &mut [u32]) {
    let (mut own, mut other) = (vec![0.0; points.columns()], vec![0.0; points.columns()]);
    for (row, first) in
        firsts.iter_mut().enumerate().filter(|(row, first)| **first as usize != *row)
    {
        points.widen_row(row, &mut own);
        points.widen_row(*first as usize, &mut other);
        if own != other {
            *first = row as u32;
        }
    }
}
