//! A scan's way through cells. Each query meets its own cell first, which gives it a radius. The other cells
//! follow, the nearest first, each with only those queries whose radius still reaches it.

use super::planes::Cells;
use crate::host::screen::hit_list::HitList;
use crate::host::screen::pass::{Findings, Pass, Stretch};
use crate::model::{Result, vectorised};

impl Cells {
    pub(in crate::host::screen) fn visit(
        &self,
        pass: &Pass<'_>,
        mut findings: Findings,
    ) -> Result<Findings> {
        let (screening, count, threads) = (pass.screening, self.count(), pass.chunk.threads);
        let stretch = |cell: usize, is_home: bool| Stretch {
            positions: screening.packed.positions(cell),
            points: self.size(cell),
            sample_of: is_home.then_some(self.size(cell)),
            is_last: false,
        };
        let gain = screening.scanner.packing.layout.format.gain();
        let (homes, mut bounds) = self.bounds(screening.task.queries, &pass.rows, gain);
        let all = Vec::from_iter(0..homes.len() as u32);
        for members in all.chunk_by(|&one, &other| homes[one as usize] == homes[other as usize]) {
            pass.meet(stretch(homes[members[0] as usize] as usize, true), members, &mut findings)?;
        }
        // No radius reaches this, not even an infinite one.
        for (bounds, &home) in bounds.chunks_exact_mut(count).zip(&homes) {
            bounds[home as usize] = f32::NAN;
        }

        let wanted = reached(&bounds, count, &findings.lists);
        pass.share(findings, (0..threads).collect(), |thread, findings| {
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
        })
    }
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
