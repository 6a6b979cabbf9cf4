//! Has the host finish the lists that a walk wrote. `cl/pruned/query.cl` describes them.

use crate::compute::{Buffer, Run};
use crate::host::{Candidates, Originals, Provenance};
use crate::model::{NO_ROW, Result, ResultRows};
use crate::plan::{WalkPlan, Walker};

/// `Start` in `query.cl`: a query, its home leaf, and the bits of a length that holds its matches.
pub(super) type Start = [u32; 3];

/// The queries of some lists that are still without an answer.
#[derive(Default)]
pub(super) struct Unproven {
    /// Their walks were cut short.
    pub cut: Vec<u32>,
    /// Their lists ended among ties.
    pub retries: Vec<Start>,
}

pub(super) fn finish_lists(
    run: &mut Run<'_>,
    plan: &WalkPlan,
    (lists, count): (&Buffer, usize),
    (originals, mut results): (Originals<'_>, ResultRows<'_>),
) -> Result<Unproven> {
    let entries: Vec<[u32; 2]> = run.read(lists, count * plan.list_length())?;
    let covered = |list: &[[u32; 2]]| f32::from_bits(list[1][0]);
    let (cut, mut whole): (Vec<_>, Vec<_>) =
        entries.chunks(plan.list_length()).partition(|list| covered(list).is_nan());
    whole.sort_unstable_by_key(|list| list[0][0]);
    let rows: Vec<u32> = whole.iter().map(|list| list[0][0]).collect();

    let candidates = |list: &&[[u32; 2]]| {
        let points = list[WalkPlan::LIST_HEADER..].iter().filter(|&&[_, row]| row != NO_ROW);
        Candidates {
            list: points.map(|&[lower, row]| (f32::from_bits(lower), row)).collect(),
            radius: covered(list),
            is_complete: true,
        }
    };
    let prefers_low_rows = !matches!(plan.walker, Walker::Item(_));
    let provenance = Provenance { first_wave: usize::MAX, gain: 1.0, prefers_low_rows };
    let lists = |nth: usize| candidates(&whole[nth]);
    let outcome = originals.prove_each(&rows, lists, provenance, &mut results)?;
    run.report.rescored += outcome.scored;

    let retry = |(query, reach): (u32, f32)| {
        let [_, home] = whole[rows.partition_point(|&row| row < query)][0];
        [query, home, reach.to_bits()]
    };
    Ok(Unproven {
        cut: cut.iter().map(|list| list[0][0]).collect(),
        retries: outcome.unsettled.into_iter().map(retry).collect(),
    })
}
