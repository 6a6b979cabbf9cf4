//! Attacks the bounds of a radius search pair by pair, on every strategy.
//!
//! A pair that its upper bound puts within the radius is never measured. So each query is asked once for
//! each point with their distance as its radius, and once with the next radius below. A lower bound that
//! is too high then loses a match, and an upper bound that is too low gains one.

use ndarray::{Array2, Axis};

use super::bounds::{HOSTILE, Kind, with_int8};
use super::problem::device;
use super::tree_bound::{self, open};
use crate::api::{Engine, IndexBuilder, Query};
use crate::model::{ErrorKind, Metric, Result, Strategy};
use crate::opencl::faults::Faults;

const ROWS: usize = 100;
const QUERIES: usize = 6;

const BESIDE_A_WALL: Kind =
    ("a wall", |row, column| if row == 0 { 1.0 } else { 1e-4 * HOSTILE[0].1(row, column) });

struct Edges {
    metric: Metric,
    box_lengths: Option<Vec<f64>>,
    points: Array2<f64>,
    queries: Array2<f64>,
    radii: Vec<f64>,
    counts: Vec<usize>,
    route: Option<&'static str>,
}

fn host() -> Engine {
    Engine::new("host".parse().unwrap()).unwrap()
}

impl Edges {
    fn new(metric: Metric, columns: usize, (_, value): Kind, wraps: bool) -> Self {
        let mut rows = Array2::from_shape_fn((ROWS + QUERIES / 2, columns), |(row, column)| {
            let value = value(row, column);
            if metric == Metric::Haversine { 80.0 * value % 90.0 } else { value }
        });
        let box_lengths = wraps.then(|| {
            // Values near zero then lie on both sides of a wall.
            let lengths = rows.fold_axis(Axis(0), 0.0, |most, value| value.abs().max(*most)) * 2.1;
            rows.zip_mut_with(&lengths, |value, &length| *value = value.rem_euclid(length));
            lengths.to_vec()
        });
        // Half of the queries are among the points.
        let queries = rows.select(Axis(0), &Vec::from_iter(ROWS - QUERIES / 2..rows.nrows()));
        let points = rows.select(Axis(0), &Vec::from_iter(0..ROWS));
        let (radii, counts) = Default::default();
        let mut own = Self { metric, box_lengths, points, queries, radii, counts, route: None };

        let engine = host();
        let index = own.index(&engine, Strategy::Exact).build().unwrap();
        let (all, mut repeated) = (index.search(&own.queries, ROWS).unwrap(), Vec::new());
        for (query, distances) in all.distances().rows().into_iter().enumerate() {
            let radii = distances.iter().flat_map(|&edge| [edge, edge.next_down()]);
            for radius in radii.filter(|&radius| radius >= 0.0 || metric == Metric::Dot) {
                repeated.push(query);
                own.radii.push(radius);
                own.counts.push(distances.iter().filter(|&&each| each <= radius).count());
            }
        }
        Self { queries: own.queries.select(Axis(0), &repeated), ..own }
    }

    fn index<'a>(&'a self, engine: &'a Engine, strategy: Strategy) -> IndexBuilder<'a> {
        let builder = engine.index(&self.points).metric(self.metric).strategy(strategy);
        self.box_lengths.iter().fold(builder, |builder, lengths| builder.periodic(lengths))
    }

    fn holds(&self, engine: &Engine, strategy: Strategy) -> Result<bool> {
        let index = self.index(engine, strategy).build()?;
        let query = self.route.into_iter().fold(index.query(&self.queries), Query::route);
        let found = query.max_distances(&self.radii).count(f64::INFINITY)?;
        assert_eq!(found.report().route(), self.route.unwrap_or("whole"));
        assert_eq!(found.report().strategy(), strategy);
        Ok(found.counts() == self.counts)
    }
}

#[test]
fn each_screen_decides_each_pair_rightly_at_its_edge() {
    use Metric::{Chebyshev, Cosine, Dot, Euclidean, Manhattan};
    let others = [Strategy::Exact, Strategy::Pruned, Strategy::Fused, Strategy::Pairwise];
    let (mut screens, mut audits) = (Vec::new(), 0);
    for engine in [with_int8(), host()] {
        let own = engine.strategies().into_iter().filter(|each| !others.contains(each));
        screens.extend(own.map(|strategy| (engine.clone(), strategy)));
    }
    screens.push((open(false), Strategy::Direct));
    for metric in [Euclidean, Cosine, Dot, Manhattan, Chebyshev] {
        for (kind, columns) in HOSTILE.into_iter().flat_map(|kind| [(kind, 3), (kind, 130)]) {
            let edges = Edges::new(metric, columns, kind, false);
            for (engine, strategy) in &screens {
                match edges.holds(engine, *strategy) {
                    Err(error) if error.kind() == ErrorKind::Unsupported => continue,
                    outcome => assert!(
                        matches!(outcome, Ok(true)),
                        "{strategy}, {metric}, {columns} columns of {}: {outcome:?}",
                        kind.0
                    ),
                }
                audits += 1;
            }
        }
    }
    assert!(audits >= screens.len() * 3 * 2 * HOSTILE.len(), "{audits}");
}

/// In fewer columns than it has axes, a prefix loses nothing, and its bound is tight.
#[test]
fn a_prefix_leaves_each_pair_at_its_edge_and_axes_that_lengthen_a_row_are_caught() {
    let by_prefix = |metric, columns, kind| Edges {
        route: Some("prefix"),
        ..Edges::new(metric, columns, kind, false)
    };
    let screens = [
        (open(true), Strategy::Direct),
        (open(false), Strategy::Direct),
        (host(), Strategy::Int8),
        (host(), Strategy::Direct),
    ];
    for (metric, columns) in [(Metric::Euclidean, 20), (Metric::Cosine, 130)] {
        for kind in HOSTILE {
            let edges = by_prefix(metric, columns, kind);
            for (nth, (engine, strategy)) in screens.iter().enumerate() {
                let outcome = edges.holds(engine, *strategy);
                assert!(
                    matches!(outcome, Ok(true)),
                    "screen {nth}, {metric}, {}: {outcome:?}",
                    kind.0
                );
            }
        }
    }
    let faults = Faults::watch();
    faults.plant("fma(value, weights[", "fma(1.0001f * value, weights[");
    let engine = Engine::open(vec![device()], None).unwrap();
    assert!(!matches!(
        by_prefix(Metric::Euclidean, 20, HOSTILE[0]).holds(&engine, Strategy::Direct),
        Ok(true)
    ));
}

#[test]
fn a_tree_decides_each_pair_rightly_at_its_edge() {
    let engines = [open(true), open(false), host()];
    for (metric, columns, wraps) in [
        (Metric::Euclidean, 3, false),
        (Metric::Euclidean, 3, true),
        (Metric::Manhattan, 12, true),
        (Metric::Chebyshev, 2, false),
        (Metric::Haversine, 2, false),
    ] {
        for kind in tree_bound::HOSTILE.into_iter().chain([BESIDE_A_WALL]) {
            let edges = Edges::new(metric, columns, kind, wraps);
            for (nth, engine) in engines.iter().enumerate() {
                let outcome = edges.holds(engine, Strategy::Pruned);
                let context = format!("engine {nth}, {metric}, wraps: {wraps}, {}", kind.0);
                assert!(matches!(outcome, Ok(true)), "{context}: {outcome:?}");
            }
        }
    }
}

#[test]
fn the_audit_notices_upper_bounds_that_are_too_low() {
    for (right, wrong, strategy, wraps) in [
        ("0x1p38f) - doubt)", "0x1p38f))", Strategy::Pruned, false),
        ("length * 0x1p-19f", "length * 0x1p-22f", Strategy::Pruned, true),
        ("packed + query.y + query.w + point.y", "packed", Strategy::Direct, false),
    ] {
        let kind = if wraps { BESIDE_A_WALL } else { tree_bound::NEAR_COPIES };
        let edges = Edges::new(Metric::Euclidean, 3, kind, wraps);
        let faults = Faults::watch();
        faults.plant(right, wrong);
        let outcome = edges.holds(&Engine::open(vec![device()], None).unwrap(), strategy);
        assert!(!matches!(outcome, Ok(true)), "{wrong}");
    }
}
