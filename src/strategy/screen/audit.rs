//! Holds a screen to its two promises, pair by pair: no lower bound exceeds the true distance, and
//! no point within a query's radius is missing.

use std::sync::Arc;

use ndarray::Array2;

use super::blocks::Blocking;
use super::homes::classes;
use super::launches::Launches;
use super::scanner::{Scan, Scanner};
use super::visits::Visiting;
use crate::compute::Run;
use crate::host::{self, Candidates, Measurer};
use crate::index::{Basis, Cells, Centres, Design, Packed, Shard, ShardPoints, Structure};
use crate::model::{
    Capacity, Clouds, Error, ErrorKind, Finisher, Frame, LabelRule, Labels, Layout, NO_ROW,
    Packing, Pending, Points, Result, Role, Search, Watcher,
};
use crate::plan::{CellPlan, ChunkPlan, Shape};
use crate::strategy::scratch::{Scratch, Screened};
use crate::strategy::shard_search::ShardSearch;

/// Products that the host spends on checking.
const CHECKED_PRODUCTS: usize = 1 << 22;

pub(super) fn failure(message: String) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

/// A pair that a screen kept, with its lower bound and its true length in packed units.
pub(crate) struct Pair {
    pub query: usize,
    pub point: usize,
    pub lower: f64,
    pub length: f64,
    /// As the scan wrote it, and the point's squared norm as packing summed it.
    pub score: f32,
    pub square: f32,
}

/// What a screen has left on the device.
struct Findings {
    lists: Vec<Candidates>,
    /// For each query and each point; NaN where there was no hit.
    scores: Array2<f32>,
    squares: Vec<f32>,
}

pub(crate) struct Audit<'a> {
    pub scanner: &'a dyn Scanner,
    pub scan: Scan,
    pub points: Points<'a>,
    pub queries: Points<'a>,
    pub frame: Frame,
}

/// The radius within which an audit screens.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AuditRadius<'a> {
    Sampled,
    Infinite,
    /// By cells: each query just reaches its partner. The cells' sums have this slack.
    To {
        partners: &'a [usize],
        slack: f32,
    },
    /// The one that thinning all pairs out for this k leaves, where the host finishes.
    #[cfg(test)]
    Shortlisted(usize),
}

impl AuditRadius<'_> {
    fn k(self) -> usize {
        match self {
            Self::Sampled | Self::Infinite | Self::To { .. } => 1,
            #[cfg(test)]
            Self::Shortlisted(k) => k,
        }
    }
}

impl Audit<'_> {
    /// Screens, and returns the pairs that were checked.
    pub fn check(&self, run: &mut Run<'_>, radius: AuditRadius<'_>) -> Result<Vec<Pair>> {
        let sampled = radius == AuditRadius::Sampled;
        // A small memory limit is no reason to rule a strategy out.
        run.is_metered = false;
        let (space, rows, count) = (self.scan.bound.space, self.points.rows(), self.queries.rows());
        let clouds = [Clouds::single(rows), Clouds::single(count)];
        let labels: Vec<u32> = (0..rows.max(count) as u32).map(|row| row % 3).collect();
        let with_labels = |rule| {
            (self.scan.labels == Some(rule)).then_some(Labels { points: &labels, queries: &labels })
        };
        let progress = Watcher::new(count, rows, None);
        let search = Search {
            same_label: with_labels(LabelRule::Same),
            other_labels: with_labels(LabelRule::Other),
            ..Search::plain(space, radius.k(), &clouds, &progress)
        };
        let Findings { lists, scores, squares } = self.screen(run, search, radius)?;

        let format = self.scanner.layout(run.limits(), space).format;
        // Each query checks every so-manieth point, from a start of its own.
        let step = (rows * count * space.columns / CHECKED_PRODUCTS) | 1;
        let mut measurer = Measurer::new(space.metric, self.points, self.queries);
        let (mut pairs, mut placed) = (Vec::new(), vec![0.0; space.dimensions()]);
        for (query, Candidates { list, radius, is_complete }) in lists.into_iter().enumerate() {
            if !is_complete && !sampled {
                return Err(failure(format!("query {query} lost its candidates")));
            }
            let mut lowers = vec![None; rows];
            for (lower, point) in list {
                match lowers.get_mut(point as usize) {
                    Some(slot @ None) if search.admits(query, point as usize) => {
                        *slot = Some(f64::from(lower));
                    }
                    _ => {
                        return Err(failure(format!(
                            "query {query} has a stray candidate {point}"
                        )));
                    }
                }
            }

            let factor = space.place(self.queries, query, Role::Queries, &mut placed);
            let scale = if format.is_bits() {
                1.0
            } else {
                self.frame.packed_scale(space, factor, format.gain())
            };
            let points = (query % step..rows).step_by(step);
            let points = points.filter(|&point| search.admits(query, point));
            let chosen = Vec::from_iter(points.map(|point| host::Pair { query, point, note: () }));
            let mut lengths = Vec::new();
            measurer.each(&chosen, |pair, distance| {
                lengths.push((pair.point, space.placed_length(distance) * scale));
            });
            for (point, length) in lengths {
                match lowers[point] {
                    Some(lower) if lower <= length => {
                        let (score, square) = (scores[[query, point]], squares[point]);
                        pairs.push(Pair { query, point, lower, length, score, square })
                    }
                    None if !is_complete || length > f64::from(radius) => {}
                    lower => {
                        return Err(failure(format!(
                            "query {query}, with radius {radius}, has the lower bound {lower:?} for \
                             point {point} at {length}"
                        )));
                    }
                }
            }
        }
        Ok(pairs)
    }

    fn screen(
        &self,
        run: &mut Run<'_>,
        search: Search<'_>,
        radius: AuditRadius<'_>,
    ) -> Result<Findings> {
        let Self { scanner, scan, points, queries, .. } = *self;
        let (limits, rows, count) = (run.limits(), points.rows(), queries.rows());
        let layout = scanner.layout(limits, scan.bound.space);
        let packing = Packing::new(layout, scan.bound);
        let design = Arc::new(Design {
            space: search.space,
            strategy: scanner.strategy(),
            structure: Structure::Packed(packing),
            is_forced: true,
            has_one_search: false,
            element: points.element_type(),
            finisher: Finisher::of(limits),
            frame: Some(self.frame.clone()),
            experiences: Default::default(),
        });
        let mut shard = Shard::allocate(run, &design, Capacity { rows, clouds: 1 }, None)?;
        shard.load(run.accelerator, Some(points), search.point_clouds, 0..rows)?;
        shard.build(run)?;
        let slack = match radius {
            AuditRadius::To { slack, .. } => slack,
            _ => Centres::slack_for(scan.dimensions()),
        };
        let mut by_cells = || {
            let look = shard.take_look(run, CellPlan::cells_for(rows))?;
            let cells = Cells::new(run, &shard.points, look, slack)?;
            Result::Ok(Arc::new(Cells { regions: None, ..cells }))
        };
        let cells = scan.by_cells.then(&mut by_cells).transpose()?;
        let packed =
            &*shard.packed(run, packing, cells.as_ref().map_or(Basis::Plain, Basis::Cells))?;

        let buffer = &run.resident(count * design.row_bytes(queries.element_type()))?;
        let queries = design.upload(run.accelerator, queries, Role::Queries, buffer)?;
        let on = &ShardSearch::new(search, &shard, queries);

        let (plain, columns) =
            (&scanner.kernel(limits, &Scan { by_cells: false, ..scan }), layout.columns);
        let visiting =
            scan.by_cells.then(|| Visiting::new(scanner.kernel(limits, &scan), &run.budget));
        let (visiting, kernel) =
            (visiting.as_ref(), visiting.as_ref().map_or(plain, |own| &own.kernel));
        let shape =
            Shape { points: rows, fewest_points: rows, queries: count, columns, k: search.k };
        let plan = &mut ChunkPlan::for_audit(&kernel.shape, &shape, radius == AuditRadius::Sampled);
        if radius == AuditRadius::Sampled && !scan.by_cells {
            // The other pass takes one work-group through all the tiles.
            plan.slices = plan.tiles.min(3);
        }
        let all = Pending::All(count).into_rows();
        let class = classes(run, (on, packed), &all, None)?.remove(0);
        let radii = match radius {
            AuditRadius::To { partners, .. } => self.lengths_to(partners, &class.rows, layout),
            _ => vec![f32::INFINITY; count],
        };
        let most_blocks = class.runs.iter().map(|&(_, queries)| kernel.shape.blocks(queries)).sum();
        let blocking = Blocking { size: kernel.shape.block, most_blocks };
        let launches = Launches { on, packed, kernel: plain, visiting, duplicates: None };
        let blocks = &launches.chunks(&class, blocking, plan)[0];
        let lease = run.lease(launches.scratch_sizes(plan, blocking))?;
        let scratch = Scratch::new(&lease.buffers);
        let screened = launches.screen(run, blocks, plan, scratch, Some(&radii))?;
        let (scores, squares) = read_scores(run, (packed, &shard.points), screened)?;
        let mut slots = Vec::from_iter(0..count);
        slots.sort_unstable_by_key(|&slot| class.rows[slot]);
        let lists = match radius {
            AuditRadius::Sampled | AuditRadius::Infinite | AuditRadius::To { .. } => {
                screened.read_candidates(run, &slots)?
            }
            #[cfg(test)]
            AuditRadius::Shortlisted(_) => {
                let shortlists = crate::strategy::finish::shortlist::shortlist(run, on, screened)?;
                slots.into_iter().map(|slot| shortlists.of(slot)).collect()
            }
        };
        Ok(Findings { lists, scores, squares })
    }

    /// The packed length from each of these queries to its partner.
    fn lengths_to(&self, partners: &[usize], queries: &[u32], layout: Layout) -> Vec<f32> {
        let (space, mut lengths) = (self.scan.bound.space, Vec::new());
        let scale = self.frame.packed_scale(space, 1.0, layout.format.gain());
        let pair = |&query: &u32| host::Pair {
            query: query as usize,
            point: partners[query as usize],
            note: (),
        };
        Measurer::new(space.metric, self.points, self.queries)
            .each(&Vec::from_iter(queries.iter().map(pair)), |_, distance| {
                lengths.push(space.packed_length(distance, scale))
            });
        lengths
    }
}

/// The scores of a scan's hits and the points' squared norms, in the order of the points' rows.
fn read_scores(
    run: &Run<'_>,
    (packed, points): (&Packed, &ShardPoints),
    Screened { chunk, plan, scratch, .. }: Screened<'_>,
) -> Result<(Array2<f32>, Vec<f32>)> {
    let (rows, facts) =
        (points.count(), run.read::<[u32; 4]>(&packed.facts, packed.padded_count(points))?);
    let row_at = Vec::from_iter(facts.iter().map(|facts| facts[3] as usize));
    let mut squares = vec![0.0; rows];
    for (&row, [square, ..]) in row_at.iter().zip(facts).filter(|(_, own)| own[3] != NO_ROW) {
        let stray = || failure(format!("it packed a stray row {row}"));
        *squares.get_mut(row).ok_or_else(stray)? = f32::from_bits(square);
    }
    let counts: Vec<u32> = run.read(scratch.counts, chunk.rows.len() * plan.slices)?;
    let hits: Vec<[u32; 2]> = run.read(scratch.found, counts.len() * plan.pocket_room)?;
    let mut scores = Array2::from_elem((chunk.rows.len(), rows), f32::NAN);
    for (pocket, (hits, count)) in hits.chunks(plan.pocket_room).zip(counts).enumerate() {
        for &[score, position] in hits.iter().take(count as usize) {
            if let Some(&row) = row_at.get(position as usize).filter(|&&row| row < rows) {
                scores[[chunk.rows[pocket / plan.slices] as usize, row]] = f32::from_bits(score);
            }
        }
    }
    Ok((scores, squares))
}
