//! Graphs that score each pair once: their candidates pair by pair, and their answers.

use ndarray::Array2;

use super::bounds::{HOSTILE, bit_rows};
use super::problem::{device, scattered};
use crate::api::{Engine, Index, Neighbours};
use crate::compute::Run;
use crate::host::{Candidates, Originals, Outcome};
use crate::index::{Replica, Rows};
use crate::model::{
    Clouds, DeviceKind, Limits, Metric, Points, Result, ResultRows, Search, Space, Strategy,
    Watcher,
};
use crate::plan::{BandPlan, ChunkPlan, Shape};
use crate::strategy::{
    Bands, Choice, Finish, Launches, ResultSlots, Scan, Screened, ShardSearch, serving,
};

const K: usize = 3;

/// Stands in for finishing, and holds each complete list to the promises that finishing relies on.
struct Auditor<'a> {
    /// Every point for each row.
    truth: &'a Neighbours,
    seen: Seen,
}

#[derive(Debug, Default)]
struct Seen {
    complete: usize,
    lost: usize,
    untried: usize,
    pairs_within_radii: usize,
}

impl Finish for Auditor<'_> {
    fn candidates(
        &mut self,
        run: &mut Run<'_>,
        on: &ShardSearch<'_>,
        screened: Screened<'_>,
    ) -> Result<Outcome> {
        let (rows, mut outcome) = (screened.chunk.rows, Outcome::default());
        let lists = screened.read_candidates(run, &Vec::from_iter(0..rows.len()))?;
        let gauges: Vec<[f64; 2]> = run.read(screened.scratch.query_gauges, rows.len())?;
        for ((&row, candidates), [scale, _]) in rows.iter().zip(lists).zip(gauges) {
            let Candidates { list, radius, is_complete } = candidates;
            if !is_complete {
                self.seen.lost += 1;
                outcome.unsettled.push((row, radius));
                continue;
            }
            self.seen.complete += 1;
            let mut lowers = vec![None; on.points().count()];
            for (lower, point) in list {
                assert_eq!(lowers[point as usize].replace(lower), None, "{row} has {point} twice");
            }
            let (indices, distances) = (self.truth.indices(), self.truth.distances());
            for (&point, &distance) in
                indices.row(row as usize).iter().zip(distances.row(row as usize))
            {
                let length = on.search.space.placed_length(distance) * scale;
                let is_within = length <= f64::from(radius);
                self.seen.pairs_within_radii += usize::from(is_within);
                assert!(
                    lowers[point].map_or(!is_within, |lower| f64::from(lower) <= length),
                    "{row}, with radius {radius}, has {:?} for {point} at {length}",
                    lowers[point]
                );
            }
        }
        Ok(outcome)
    }

    fn all_pairs(&mut self, _: &mut Run<'_>, _: &ShardSearch<'_>, _: &[u32]) -> Result<()> {
        unreachable!("bands only screen")
    }

    fn on_host(&mut self) -> Option<(Originals<'_>, ResultRows<'_>)> {
        None
    }

    fn results(&self) -> Option<ResultSlots<'_>> {
        None
    }

    fn originals(&self) -> Option<Originals<'_>> {
        None
    }
}

fn exact_index(rows: Points<'_>, metric: Metric) -> Index {
    let host = Engine::new("host".parse().unwrap()).unwrap();
    host.index(rows).metric(metric).strategy(Strategy::Exact).build().unwrap()
}

fn every_pair(rows: Points<'_>, metric: Metric) -> Neighbours {
    exact_index(rows, metric).search(rows, rows.rows()).unwrap()
}

/// Takes nine rows in ten through about ten bands, with a plan that `amend` has changed.
fn audit(index: &Index, truth: &Neighbours, amend: impl Fn(&mut BandPlan)) -> Seen {
    let Replica::Device(replica) = &index.corpus.copy.get().unwrap().list[0] else {
        panic!("it needs OpenCL")
    };
    let (shard, limits) = (replica.sole_shard().unwrap(), replica.accelerator.limits());
    let (points, space) = (index.rows(), replica.design.space);
    let is_built = |choice: &Choice| choice.method.strategy() == replica.design.strategy;
    let (scanner, packing) = serving(limits, space).find(is_built).unwrap().screen().unwrap();
    let kernel = &scanner.kernel(limits, &Scan::plain(packing.bound));
    let (queries, columns) =
        ((points / 10).next_multiple_of(packing.layout.tile), packing.layout.columns);
    let shape = Shape { points, fewest_points: points, queries, columns, k: K };
    let chunk = ChunkPlan::for_band(&kernel.shape, &shape, 2).unwrap();
    let mut plan = BandPlan {
        chunk,
        radii: ChunkPlan::for_radii(&kernel.shape, &Shape { queries: 3 * queries, ..shape })
            .unwrap(),
        spare_rows: 16,
        saved_seconds: 0.0,
    };
    amend(&mut plan);

    let clouds = [Clouds::single(points), Clouds::single(points)];
    let progress = Watcher::new(points, points, None);
    let Rows::Device(own) = replica.points(0..points).unwrap() else { panic!() };
    let on = &ShardSearch::new(Search::plain(space, K, &clouds, &progress), shard, own.borrowed());
    let pending = Vec::from_iter((0..points as u32).filter(|row| row % 10 != 4));
    let mut auditor = Auditor { truth, seen: Seen::default() };
    let (left, _) = (replica.accelerator)
        .run(|run| {
            let packed = &*shard.packed(run, packing, crate::index::Basis::Plain)?;
            let launches = Launches { on, packed, kernel, visiting: None, duplicates: None };
            Bands::new(launches, &plan).attempt(run, &pending, &mut auditor)
        })
        .unwrap();
    let seen = Seen { untried: left.unwrap().untried.len(), ..auditor.seen };
    assert_eq!(seen.complete + seen.lost + seen.untried, pending.len());
    seen
}

/// Leaves a query room for about as many hits as a usual one has.
fn cramp(plan: &mut BandPlan, hits: usize) {
    let chunk = &mut plan.chunk;
    (chunk.pocket_room, chunk.salvage, chunk.inbox_room) = (hits, 1, K + 1);
    chunk.list_room = chunk.queries * chunk.slices * hits;
}

#[test]
fn each_list_has_every_point_within_its_radius_once() {
    let engine = Engine::open(vec![device()], None).unwrap();
    let (mut audits, mut pairs) = (0, 0);
    for metric in [Metric::Euclidean, Metric::Cosine, Metric::Manhattan] {
        for (_, value) in HOSTILE {
            let rows = &Array2::from_shape_fn((1100, 20), |(row, column)| value(row, column));
            let truth = every_pair(rows.into(), metric);
            let limits = engine.accelerators().next().unwrap().limits();
            let screens = serving(limits, Space { metric, columns: 20 });
            let screens = screens.filter(|choice| choice.screen().is_some());
            let strategies = screens.map(|choice| choice.method.strategy());
            for strategy in strategies.filter(|strategy| engine.strategies().contains(strategy)) {
                let index = engine.index(rows).metric(metric).strategy(strategy).build().unwrap();
                pairs += audit(&index, &truth, |plan| plan.spare_rows = 1100).pairs_within_radii;
                audits += 1;
            }
        }
    }
    assert!(audits >= 2 * 3 * HOSTILE.len() && pairs > audits * 990 * K, "{audits}, {pairs}");
}

/// It has whole work-groups, and is small enough for Oclgrind.
#[test]
fn full_inboxes_and_lost_hits_leave_no_point_out() {
    let rows = &scattered(400, 1).slice_move(ndarray::s![.., ..3]);
    // The number of units sets the size of the sample, and so how many hits a query has.
    let as_gpu = |limits: &mut Limits| {
        (limits.kind, limits.compute_units) = (DeviceKind::DiscreteGpu, 2);
    };
    let engine = Engine::open(vec![device().disguised(as_gpu)], None).unwrap();
    let index = engine.index(rows).strategy(Strategy::Direct).build().unwrap();
    let truth = every_pair(rows.into(), Metric::Euclidean);
    let roomy = audit(&index, &truth, |_| ());
    assert_eq!((roomy.lost, roomy.untried), (0, 0));

    let narrowed = audit(&index, &truth, |plan| plan.chunk.inbox_room = K + 1);
    let is_narrower = (360 * K..roomy.pairs_within_radii).contains(&narrowed.pairs_within_radii);
    assert!(is_narrower, "{narrowed:?}, {roomy:?}");
    let spared = audit(&index, &truth, |plan| {
        cramp(plan, 6);
        plan.spare_rows = 400;
    });
    assert!(spared.lost > 30 && spared.complete > 30 && spared.untried == 0, "{spared:?}");
    let given_up = audit(&index, &truth, |plan| cramp(plan, 4));
    assert!(given_up.untried > 0, "{given_up:?}");
}

#[test]
fn graphs_take_bands_where_pairs_are_mutual_and_give_the_exact_answer() {
    // So slow a processor gains from bands in a small graph.
    let as_slow_cpu = |limits: &mut Limits| {
        (limits.kind, limits.quirks.has_slow_events) = (DeviceKind::Cpu, false);
        (limits.compute_units, limits.float_lanes) = (2, 4);
    };
    let engine = Engine::open(vec![device().disguised(as_slow_cpu)], None).unwrap();
    let plain = Array2::from_shape_fn((3000, 200), |(row, column)| HOSTILE[0].1(row, column));
    let copies = Array2::from_shape_fn(plain.dim(), |(row, column)| match row % 3 {
        0 => plain[[0, column]],
        _ => plain[[row / 2, column]],
    });
    let (bits, mask) = (bit_rows(3000, 25), Vec::from_iter((0..3000).map(|row| row % 7 > 0)));
    for (rows, metric, is_masked, takes_bands) in [
        (Points::from(&plain), Metric::Euclidean, false, true),
        ((&plain).into(), Metric::Cosine, false, true),
        ((&copies).into(), Metric::Euclidean, false, true),
        ((&bits).into(), Metric::Hamming, false, true),
        ((&plain).into(), Metric::Dot, false, false),
        ((&plain).into(), Metric::Euclidean, true, false),
    ] {
        let index = engine.index(rows).metric(metric).strategy(Strategy::Vector).build().unwrap();
        let [found, expected] = [&index, &exact_index(rows, metric)].map(|index| {
            let query = index.query_self();
            if is_masked { query.filter(&mask) } else { query }.nearest(5).unwrap()
        });
        assert_eq!(found.indices(), expected.indices(), "{metric}");
        assert_eq!(found.distances(), expected.distances(), "{metric}");
        let stages = found.report().kernel_times();
        assert_eq!(stages.iter().any(|(stage, _)| *stage == "inbox"), takes_bands, "{metric}");
    }
}
