//! What all the chunks of a screened search on the host share, and how its queries are cut into them.

use std::borrow::Cow;

use super::hit_list::{HitList, Ruler};
use super::labels::ScannedLabels;
use super::packed::Packed;
use super::scan::QUERY_MULTIPLE;
use super::scanner::Scanner;
use crate::host::task::{Assignment, Chunk, Chunking, Outcome, Task};
use crate::model::{LabelRule, PairBound, Result, Scatter};

/// The units of a chunk of queries, which should stay in the second cache.
const CHUNK_UNITS: usize = 1 << 16;

/// The rows from which the share that a mask allows is guessed.
const SAMPLED_ROWS: usize = 64;

pub(super) struct Screening<'a> {
    pub task: Task<'a>,
    pub scanner: &'a Scanner,
    pub packed: &'a Packed,
    pub biases: Cow<'a, [u32]>,
    pub labels: Option<ScannedLabels<'a>>,
    /// Whether the hits still have to pass the filters.
    pub vets: bool,
    pub ruler: Ruler,
    /// It counts a query's own point, where that is to be left out.
    pub k: usize,
}

/// How a scan comes by its radii.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Guessing {
    /// From the rank that the k-th neighbour is unlikely to beat among the points seen.
    Boldly,
    /// From the k-th hit.
    Safely,
    Never,
}

impl<'a> Screening<'a> {
    pub fn new(task: Task<'a>, scanner: &'a Scanner, packed: &'a Packed) -> Self {
        let is_integer = scanner.packing.layout.format.is_integer();
        let floor = if is_integer { -(2_f32.powi(29)) } else { -f32::MAX };
        let ruler = Ruler { bound: PairBound::new(scanner.packing), spread: packed.spread, floor };
        let (mask, rows) = (task.search.mask.map(|mask| &mask[task.offset..]), task.points.rows());
        let plan = task.plan(task.queries.rows());
        let is_vetted = mask.is_some_and(|mask| {
            let sample = (0..SAMPLED_ROWS).filter(|&nth| mask[Scatter::roughly(nth, rows)]);
            plan.vets_filter(sample.count() as f64 / SAMPLED_ROWS as f64)
        });
        let biases = packed.biases(mask.filter(|_| !is_vetted));
        let given = [
            (LabelRule::Same, task.search.same_label),
            (LabelRule::Other, task.search.other_labels),
        ];
        let mut given =
            given.into_iter().filter_map(|(rule, labels)| Some((rule, labels?))).peekable();
        let labels = given
            .next_if(|_| !plan.vets_filter(0.5))
            .map(|own| ScannedLabels::new(&task, packed.origins.iter().map(|at| at.row), own));
        let vets = is_vetted || given.next().is_some();
        let k = task.search.k + usize::from(task.search.skips_self);
        Self { task, scanner, packed, biases, labels, vets, ruler, k }
    }

    /// Gives `work` each chunk of the queries. With cells, a chunk's queries lie near each other.
    pub fn share_out(
        &self,
        assignment: &Assignment<'_>,
        work: impl Fn(Chunk<'_>) -> Result<Outcome> + Sync,
    ) -> Result<Outcome> {
        let cells = self.packed.cells.as_ref().filter(|_| assignment.rows.len() > QUERY_MULTIPLE);
        let ordered = cells.map(|cells| cells.in_order(&self.task, assignment.rows));
        let rows = ordered.as_deref().unwrap_or(assignment.rows);
        Assignment { rows, ..*assignment }.share_out(self.chunking(), work)
    }

    /// Drops the new hits that a query may not have, unless the scan has left all those out.
    pub fn vet(&self, row: u32, list: &mut HitList) {
        if self.vets {
            list.vet(|position| {
                self.task.admits(row, self.packed.origins[position as usize].row as usize)
            });
        }
    }

    fn chunking(&self) -> Chunking {
        let fitting = (CHUNK_UNITS / self.scanner.packing.layout.units()).clamp(48, 240);
        Chunking {
            most_queries: fitting.min((1 << 17) / self.k.max(1)).max(QUERY_MULTIPLE),
            multiple: QUERY_MULTIPLE,
            least_points: 1024 + 8 * self.k,
            few_queries: 24,
        }
    }
}
