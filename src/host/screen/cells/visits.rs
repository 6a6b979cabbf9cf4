//! A scan's way through cells. Each query meets its own cell first, which gives it a radius. The other cells
//! follow, the nearest first, each with only those queries whose radius still reaches it.

use super::planes::{Bounds, Cells};
use crate::host::screen::hit_list::HitList;
use crate::host::screen::packed::Packed;
use crate::host::screen::pass::{Findings, Pass, Stretch};
use crate::model::{Result, vectorised};

impl Cells {
    pub(in crate::host::screen) fn visit(
        &self,
        pass: &Pass<'_>,
        Bounds { homes, lengths: mut bounds, .. }: Bounds,
        mut findings: Findings,
    ) -> Result<Findings> {
        let (screening, count, threads) = (pass.screening, self.count(), pass.chunk.threads);
        let stretch = |cell: usize, is_home: bool| Stretch {
            positions: screening.packed.positions(cell),
            points: self.size(cell),
            sample_of: is_home.then_some(self.size(cell)),
            is_last: false,
        };
        let all = Vec::from_iter(0..homes.len() as u32);
        for members in all.chunk_by(|&one, &other| homes[one as usize] == homes[other as usize]) {
            pass.meet(stretch(homes[members[0] as usize] as usize, true), members, &mut findings)?;
        }
        // No radius reaches this, not even an infinite one.
        for (bounds, &home) in bounds.chunks_exact_mut(count).zip(&homes) {
            bounds[home as usize] = f32::NAN;
        }

        let to_other_regions = set_aside(screening.packed, &homes, &mut bounds);

        let wanted = reached(&bounds, count, &findings.lists);
        let mut findings = pass.share(findings, (0..threads).collect(), |thread, findings| {
            let mut members = vec![0; all.len()];
            for &cell in wanted.iter().skip(thread).step_by(threads) {
                let mut taken = 0;
                for (query, list) in findings.lists.iter().enumerate() {
                    members[taken] = query as u32;
                    taken += usize::from(bounds[query * count + cell] <= list.radius);
                }
                pass.meet(stretch(cell, false), &members[..taken], findings)?;
            }
            Ok(())
        })?;
        for (list, length) in findings.lists.iter_mut().zip(to_other_regions) {
            if length <= list.radius {
                list.give_up();
            }
        }
        Ok(findings)
    }
}

/// A query cannot be scored in another region's frame. This puts those cells out of each one's reach, and gives the least of their bounds.
fn set_aside(packed: &Packed, homes: &[u32], bounds: &mut [f32]) -> Vec<f32> {
    let Some(cells) = packed.cells.as_ref().filter(|_| packed.regions.len() > 1) else {
        return Vec::new();
    };
    let of_query = |(bounds, &home): (&mut [f32], &u32)| {
        let own = cells.regions[home as usize];
        let [first, end] =
            [own, own + 1].map(|nth| cells.regions.partition_point(|&each| each < nth));
        let (before, rest) = bounds.split_at_mut(first);
        let others = before.iter_mut().chain(&mut rest[end - first..]);
        others.map(|bound| std::mem::replace(bound, f32::NAN)).fold(f32::INFINITY, f32::min)
    };
    bounds.chunks_exact_mut(cells.count()).zip(homes).map(of_query).collect()
}

/// Those of so many cells that some list's radius reaches, the nearest first.
fn reached(bounds: &[f32], count: usize, lists: &[HitList]) -> Vec<usize> {
    let mut least = vec![f32::INFINITY; count];
    vectorised(
        #[inline(always)]
        |_| {
            for (bounds, list) in bounds.chunks_exact(count).zip(lists) {
                for (least, &bound) in least.iter_mut().zip(bounds) {
                    *least = if (bound <= list.radius) & (bound < *least) { bound } else { *least };
                }
            }
        },
    );
    let mut wanted = Vec::from_iter((0..count).filter(|&cell| least[cell] < f32::INFINITY));
    wanted.sort_unstable_by(|&one, &other| least[one].total_cmp(&least[other]));
    wanted
}
