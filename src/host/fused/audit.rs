//! Holds `fused` to its two promises pair by pair, with few queries and with many.

use super::lists::Lists;
use super::pass::Pass;
use super::queries::{Framing, Queries};
use crate::host::finish::Case;
use crate::host::task::Task;
use crate::model::{Instructions, Search};

/// The candidates of the task's queries for its k, and again with room for every point.
pub(in crate::host) fn fused_cases(task: Task<'_>, instructions: Instructions) -> Vec<Case> {
    let (size, all) = (task.points.rows(), Vec::from_iter(0..task.queries.rows() as u32));
    let roomy = Task { search: Search { k: size, ..task.search }, ..task };
    let mut cases = Vec::new();
    for (task, rows) in [(roomy, &all[..]), (roomy, &all[..2]), (task, &all[..]), (task, &all[..1])]
    {
        let (framing, mut queries) = (Framing::new(&task, rows, instructions), Queries::default());
        queries.frame(&framing, rows);
        let lists = Lists::new(&framing, &queries, size).filled(&mut Pass::new(&framing), 0..size);
        cases.extend(lists.unwrap().into_iter().flat_map(Lists::into_cases));
    }
    cases
}
