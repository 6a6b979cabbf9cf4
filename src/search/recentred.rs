//! Keeps far clusters and far queries on a fast route. They are searched in a second index, of rows
//! that `host/recentring.rs` rewrites, and the host measures what that finds and proves the answer.

use std::sync::Arc;

use ndarray::{Array2, Axis};

use super::build::{Blueprint, build_replicas};
use super::costs::Machine;
use super::found::{Delivery, Found, Held};
use super::groups::{Sorted, picked};
use super::plain::nearest_in_index;
use crate::host::{Cell, Effort, Measurer, Pair, Survey};
use crate::index::{HostRows, Recentred, Replicas, Rows, has_room_on_host};
use crate::model::{
    AddressedFilters, Best, Clouds, Element, Entry, Labels, Metric, NO_MATCH, PointSource, Points,
    QueryIndices, Report, Result, Results, Route, Search, Space, Strategy, if_able, zeroed,
};
use crate::plan::{Load, TreePlan};
use crate::system::parallel;

/// A search surveys the points only if that takes at most this share of its time.
const SHARE_FOR_SURVEY: f64 = 0.05;

/// Nor is a search of fewer pairs worth a thought, or on a GPU ten times as many until it has lost time.
const LEAST_PAIRS: f64 = 1e7;

/// Among fewer points, a survey could take each one for a cluster.
const LEAST_POINTS: usize = 512;

/// Within these sizes, no square overflows, and no rewritten row is refused.
const GREATEST_LENGTH: f64 = 1e100;
const MOST_RADII_AWAY: f64 = 1e12;

/// As `nearest_in_index`, through the second index if the points or the queries call for it.
pub(super) fn nearest_however_awkward(
    replicas: &Replicas,
    mut queries: Rows<'_>,
    search: Search<'_>,
    delivery: Delivery<'_>,
) -> Result<Found> {
    let Some((survey, recentred)) = if_able(recentred_for(replicas, &queries, &search))?.flatten()
    else {
        if search.route == Some(Route::Recentred) {
            return Err(Route::Recentred.inapplicable());
        }
        let found = nearest_in_index(replicas, queries, search, delivery)?;
        replicas.survey_account.charge(found.report.lost_seconds);
        return Ok(found);
    };
    let all = queries.move_to_host()?.points();
    let mut results = Results::new(all.rows(), search.k)?;
    let proving = Proving { survey, recentred, queries: all, search };
    let (left, mut report) = proving.settle(&mut results)?;
    report.route = Route::Recentred;
    if !left.is_empty() {
        let listed = search.indices_of(&left);
        let search = Search { indices: QueryIndices::Listed(&listed), ..search };
        let Found { held, report: own } =
            nearest_in_index(replicas, queries.select(&left)?, search, Delivery::WithQueries)?;
        let found = held.into_host()?;
        left.iter()
            .enumerate()
            .for_each(|(nth, &row)| results.set_row(row as usize, found.row(nth)));
        let stepped_down = report.stepped_down + left.len() as u64;
        report.merge(&own);
        report.stepped_down = stepped_down;
    }
    Ok(Found { held: Held::Host(results), report })
}

fn recentred_for<'a>(
    replicas: &'a Replicas,
    queries: &Rows<'_>,
    search: &Search<'_>,
) -> Result<Option<(&'a Survey, &'a Recentred)>> {
    let (space, count) = (search.space, replicas.clouds.total_rows());
    let (is_forced, lost) =
        (search.route == Some(Route::Recentred), replicas.survey_account.lost());
    // A tree has no frame to suffer from. The first test spares a small search the estimate.
    let applies = (is_forced
        || search.route.is_none()
            && count >= LEAST_POINTS
            && queries.rows() as f64 * count as f64 > LEAST_PAIRS)
        && matches!(space.metric, Metric::Euclidean | Metric::SqEuclidean)
        && !TreePlan::supports(space)
        && replicas.clouds.count() == 1
        && search.post_hook.is_none()
        && search.harvest.is_none()
        && search.listed.is_none()
        && !search.wraps()
        && search.addressed == AddressedFilters::default()
        && replicas.has_points_at_hand()
        && !replicas.is_forced();
    if !applies {
        return Ok(None);
    }
    let (device, mut points) = (&replicas.devices()[0], replicas.points(0..count)?);
    let is_short_on_gpu =
        Machine::of(device).is_gpu() && queries.rows() as f64 * (count as f64) < 10.0 * LEAST_PAIRS;
    if is_short_on_gpu && lost == 0.0 && !is_forced
        || device.accelerator().is_some_and(|own| own.defers_waits())
    {
        return Ok(None);
    }
    let load = Load::of(search, points.element(), queries.rows());
    let seconds = Machine::of(device).cost(load, false, true).searching;
    // A search is taken to lose a share of its time, since the survey has to come before it.
    if Effort::GLANCE.seconds(space.columns) > SHARE_FOR_SURVEY * seconds + lost && !is_forced {
        return Ok(None);
    }
    // Rows that have not had their check get it if a sample is suspect, or once all of them are needed.
    let sample_of = |rows: &Rows<'_>, list: &[u32]| {
        let sample = rows.select(list)?.share()?;
        if search.unchecked.is_some() && sample.points().check_finite().is_err() {
            search.checked()?;
        }
        Result::Ok(sample)
    };
    // No thread waits for another here, since in a forked child that would be for ever.
    if replicas.survey.get().is_none() {
        let look = |effort: Effort| {
            let sample = sample_of(&points, &effort.sampled_points(count))?;
            Result::Ok(Survey::new(sample.points(), effort))
        };
        let mut survey = look(Effort::GLANCE)?;
        let affordable = seconds + 4.0 * lost;
        if survey.needs_more_cells && Effort::CLOSE_LOOK.seconds(space.columns) < affordable {
            survey = look(Effort::CLOSE_LOOK)?;
        }
        let _ = replicas.survey.set(survey);
    }
    let sampled_queries = Survey::sampled_queries(queries.rows());
    let survey = replicas.survey.get().expect("it has been set");
    if !is_forced
        && !survey.finds_clusters()
        && !survey.finds_far(sample_of(queries, &sampled_queries)?.points())
    {
        return Ok(None);
    }
    search.checked()?;
    if replicas.recentred.get().is_none() {
        let has_room =
            has_room_on_host(count * (space.columns + 4) * (4 + points.element().bytes()));
        if !has_room {
            return Ok(None);
        }
        let _ = replicas.recentred.set(build(replicas, survey, points.share()?)?.map(Box::new));
    }
    Ok(replicas.recentred.get().and_then(Option::as_deref).map(|own| (survey, own)))
}

/// Sorts rows by their nearest centre. Gives their order, and their clouds.
fn by_cell(nearest: &Results, cells: usize) -> (Vec<u32>, Clouds) {
    let (mut sorted, own) = (Sorted::default(), nearest.indices.column(0));
    sorted.append(0..own.len(), None, cells, |row| Some(own[row]));
    sorted.into_batch()
}

/// The rows in the order of their cells, each as `rewrite` leaves it and `narrow` stores it.
fn rewritten<T: Element>(
    rows: Points<'_>,
    (order, clouds): (&[u32], &Clouds),
    rewrite: impl Fn(usize, &mut [f64]) + Sync,
    narrow: fn(f64) -> T,
) -> Result<Array2<T>> {
    let columns = rows.columns();
    let mut all = zeroed::<T>(order.len(), columns + 1)?;
    let shares = rows.split_for_threads();
    let length = shares.first().map_or(1, |share| share.len());
    let jobs = shares.into_iter().zip(all.axis_chunks_iter_mut(Axis(0), length)).collect();
    parallel::map(jobs, |(share, mut own)| {
        let mut values = vec![0.0; columns + 1];
        for (position, to) in share.zip(own.rows_mut()) {
            rows.widen_row(order[position] as usize, &mut values[..columns]);
            rewrite(clouds.holding(position), &mut values);
            to.into_iter().zip(&values).for_each(|(to, &value)| *to = narrow(value));
        }
    });
    Ok(all)
}

fn centre_of(survey: &Survey, cell: usize) -> &[f64] {
    survey.centres.row(cell).to_slice().unwrap_or_default()
}

/// `None` if the points do not lie as their sample did.
fn build(
    replicas: &Replicas,
    survey: &Survey,
    originals: Arc<dyn PointSource>,
) -> Result<Option<Recentred>> {
    let (points, count) = (originals.points(), survey.centres.nrows());
    let (nearest, mut farthest) = (survey.nearest_centres(points, 1)?, vec![0_f64; count]);
    for (&cell, &distance) in nearest.indices.iter().zip(&nearest.distances) {
        farthest[cell] = farthest[cell].max(distance);
    }
    let apart = survey.nearest_centres((&survey.centres).into(), 2)?.distances;
    let separation = apart
        .rows()
        .into_iter()
        .flat_map(|row| row.get(1).copied())
        .fold(GREATEST_LENGTH, f64::min);
    if !farthest.iter().all(|&radius| 3.0 * radius < separation) {
        return Ok(None);
    }
    log::info!("recentring the points in {count} cells");
    let cells = Vec::from_iter((0..count).map(|nth| survey.cell(nth, farthest[nth])));
    let (rows, clouds) = by_cell(&nearest, count);
    let rewrite =
        |cell: usize, row: &mut [f64]| cells[cell].rewrite_point(centre_of(survey, cell), row);
    let source: Arc<dyn PointSource> =
        Arc::new(rewritten(points, (&rows, &clouds), rewrite, |value| value as f32)?);
    let space = Space { metric: Metric::Dot, columns: points.columns() + 1 };
    let load = Load::expected(space, source.points().element_type(), &clouds);
    let blueprint = Blueprint {
        strategy: Strategy::Auto,
        clouds: clouds.into(),
        is_kept: true,
        box_lengths: Vec::new(),
    };
    let (devices, report) = (replicas.devices(), &mut Report::for_times());
    let replicas = build_replicas(&devices, source.into(), (&blueprint, load), report)?;
    Ok(Some(Recentred { replicas, cells, rows, originals }))
}

struct Proving<'a> {
    survey: &'a Survey,
    recentred: &'a Recentred,
    queries: Points<'a>,
    search: Search<'a>,
}

impl Proving<'_> {
    /// Writes the answers that it can prove, and gives the rows of the others, which ascend.
    fn settle(&self, results: &mut Results) -> Result<(Vec<u32>, Report)> {
        let Recentred { replicas, cells, rows, .. } = self.recentred;
        let (search, centres) = (&self.search, self.survey.nearest_centres(self.queries, 2)?);
        let (order, clouds) = by_cell(&centres, cells.len());
        let rewrite = |cell: usize, row: &mut [f64]| {
            cells[cell].rewrite_query(centre_of(self.survey, cell), row)
        };
        // A query that is too far is given up below, whatever its row holds.
        let moderate = |value: f64| value.clamp(-MOST_RADII_AWAY, MOST_RADII_AWAY);
        let queries = rewritten(self.queries, (&order, &clouds), rewrite, moderate)?;

        let indices = search.indices_of(&order);
        let mask = search.mask.map(|mask| picked(mask, rows));
        let [same, other] = [search.same_label, search.other_labels].map(|labels| {
            labels.map(|labels| [picked(labels.points, rows), picked(labels.queries, &indices)])
        });
        let k = (search.k + search.k / 16 + 3).min(replicas.clouds.largest());
        let both_clouds = [(*replicas.clouds).clone(), clouds];
        let space = Space { metric: Metric::Dot, columns: queries.ncols() };
        let by_product = Search {
            mask: mask.as_deref(),
            same_label: same.as_ref().map(|[points, queries]| Labels { points, queries }),
            other_labels: other.as_ref().map(|[points, queries]| Labels { points, queries }),
            ..Search::plain(space, k, &both_clouds, search.progress)
        };
        let queries = Rows::Host(HostRows::Borrowed((&queries).into()));
        let Found { held, mut report } =
            nearest_in_index(replicas, queries, by_product, Delivery::WithQueries)?;
        let found = held.into_host()?;
        report.rescored += (order.len() * k) as u64;

        let mut results = results.rows();
        let results = results.share();
        let shares = parallel::split(order.len(), k * self.queries.columns(), 1 << 18);
        let left = parallel::map(shares, |share| {
            let points = self.recentred.originals.points();
            let mut measurer = Measurer::new(search.space.metric, points, self.queries);
            let (mut best, mut pairs, mut left) =
                (Best::new(search.k, search.radius), Vec::new(), Vec::new());
            for (position, query) in share.map(|position| (position, order[position] as usize)) {
                let listed = found.row(position).take_while(|&(index, _)| index != NO_MATCH);
                pairs.clear();
                pairs.extend(listed.map(|(index, _)| Pair {
                    query,
                    point: rows[index] as usize,
                    note: (),
                }));
                let mut last = 0.0;
                best.reset(search.radius);
                measurer.each(&pairs, |Pair { point, .. }, distance| {
                    last = distance;
                    if search.admits(query, point) {
                        best.offer(Entry::new(distance, point));
                    }
                });
                let last = (pairs.len() == k).then_some(last);
                match self.is_proven(centres.row(query), best.reach(), last) {
                    true => results.set(query, best.sorted()),
                    false => left.push(query as u32),
                }
            }
            left
        });
        let mut left = left.concat();
        left.sort_unstable();
        Ok((left, report))
    }

    /// Whether every point that was not listed is farther than `reach`. `last` is the distance of
    /// the last that was listed, unless the cell had no more.
    fn is_proven(
        &self,
        mut centres: impl Iterator<Item = (usize, f64)>,
        reach: f64,
        last: Option<f64>,
    ) -> bool {
        let (space, cells) = (self.search.space, &self.recentred.cells);
        let rounding = (space.columns + 8) as f64 * 2_f64.powi(-51);
        let reach = space.placed_length(reach) * (1.0 + rounding) + 1e-150;
        let Some((own, from_centre)) = centres.next() else { return false };
        let widest = cells.iter().map(|cell: &Cell| cell.radius).fold(0.0, f64::max);
        let is_last_beyond = |last: f64| {
            let length = space.placed_length(last) * (1.0 - rounding);
            length * length - cells[own].disorder(from_centre) > reach * reach
        };
        from_centre < (cells[own].radius * MOST_RADII_AWAY / 2.0).min(GREATEST_LENGTH)
            && centres
                .all(|(_, next)| next.min(GREATEST_LENGTH) * (1.0 - rounding) - widest > reach)
            && last.is_none_or(is_last_beyond)
    }
}
