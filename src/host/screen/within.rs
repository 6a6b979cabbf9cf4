//! A screen as a source of pairs for a radius search. Only the hits that its bounds leave in doubt are measured.

use super::hit_list::HitList;
use super::packed::Packed;
use super::scanner::Scanner;
use super::screening::{Guessing, Screening};
use crate::host::pairs::{Measurer, Pair};
use crate::host::taker::Taker;
use crate::host::task::{Assignment, Outcome};
use crate::model::{Consumer, Entry, Error, Result};

pub(in crate::host) fn consume(
    assignment: &Assignment<'_>,
    scanner: &Scanner,
    packed: &Packed,
) -> Result<Outcome> {
    let (task, screening) = (&assignment.task, &Screening::new(assignment.task, scanner, packed));
    screening.share_out(assignment, |chunk| {
        let is_shown = |&&row: &&u32| !task.search.radius_of(row as usize).is_nan();
        let queries =
            Vec::from_iter(chunk.rows.iter().filter(is_shown).map(|&row| (row, f32::INFINITY)));
        task.search.progress.advance(chunk.rows.len() - queries.len(), chunk.points.len())?;
        let (taker, measurer, (doubts, points, entries, outcome)) =
            (Taker::new(task)?, task.measurer(), Default::default());
        let mut judge = Judge { screening, taker, measurer, doubts, points, entries, outcome };
        if !queries.is_empty() {
            for (&(row, _), (list, gauge)) in
                queries.iter().zip(screening.find_hits(&chunk, &queries, Guessing::Never)?)
            {
                judge.judge(row, &list, gauge.scale)?;
            }
        }
        judge.taker.hand_in().map(|()| judge.outcome)
    })
}

struct Judge<'a> {
    screening: &'a Screening<'a>,
    taker: Taker<'a>,
    measurer: Measurer<'a>,
    /// Each with its two bounds.
    doubts: Vec<Pair<[f32; 2]>>,
    points: Vec<u32>,
    entries: Vec<Entry>,
    outcome: Outcome,
}

impl Judge<'_> {
    fn judge(&mut self, row: u32, list: &HitList, scale: f64) -> Result<()> {
        if list.is_overrun {
            self.outcome.unsettled.push((row, f32::INFINITY));
            return Ok(());
        }
        let Screening { task, packed, ruler, .. } = self.screening;
        let (space, radius) = (task.search.space, task.search.radius_of(row as usize));
        let reach =
            |radius| [space.packed_sure_length(radius, scale), space.packed_length(radius, scale)];
        let ([inner, outer], wants_distances) =
            (reach(radius), self.taker.consumer.has_distances());
        let radii = if let Consumer::Bins(radii) = self.taker.consumer { radii } else { &[] };
        let (steps, mut binned) = (Vec::from_iter(radii.iter().copied().map(reach)), 0);
        for hit in &list.hits {
            let point = packed.origins[hit.position as usize];
            let lower = ruler.bound.lower_bound(list.facts, point.facts, hit.score);
            let upper = ruler.bound.upper_bound(list.facts, point.facts, hit.score);
            if lower > outer || !task.admits(row, point.row as usize) {
                continue;
            }
            let bin = steps.partition_point(|step| step[1] < lower);
            if wants_distances
                || !(upper <= inner && steps.get(bin).is_none_or(|step| upper <= step[0]))
            {
                self.doubts.push(Pair {
                    query: row as usize,
                    point: point.row as usize,
                    note: [lower, upper],
                });
            } else if steps.is_empty() {
                self.points.push(point.row);
            } else {
                (self.taker.bins[bin], binned) = (self.taker.bins[bin] + 1, binned + 1);
            }
        }

        let mut is_contradicted = false;
        self.measurer.each(&self.doubts, |Pair { point, note: [lower, upper], .. }, distance| {
            is_contradicted |= lower > space.packed_length(distance, scale)
                || distance != 0.0 && upper < space.packed_sure_length(distance.next_down(), scale);
            match self.taker.wants_distances() {
                _ if distance > radius => {}
                true => self.entries.push(Entry::new(distance, point)),
                false => self.points.push(point as u32),
            }
        });
        if is_contradicted {
            return Err(Error::wrong_bound());
        }
        self.outcome.scored += self.doubts.len() as u64;
        self.taker.end_queries(1);
        self.taker.count(row, binned)?;
        self.taker.take_points(row, &mut self.points)?;
        self.taker.take_entries(row, &mut self.entries)?;
        self.doubts.clear();
        self.points.clear();
        self.entries.clear();
        Ok(())
    }
}
