//! Attacks each strategy's bound itself, pair by pair, on every device at hand.

use ndarray::Array2;

use super::problem::device;
use crate::api::Engine;
use crate::model::{ByteDot, DeviceKind, Frame, Limits, Metric, Packing, Points, Space, Strategy};
use crate::opencl::faults::Faults;
use crate::strategy::{Audit, AuditRadius, Choice, Scan, serving};

const ROWS: usize = 700;
const QUERIES: usize = 40;

/// Seeded, from -1 to 1.
fn noise(row: usize, column: usize) -> f64 {
    let mixed = ((row << 20 | column) as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 11) as f64 / 2_f64.powi(52) - 1.0
}

pub(super) type Kind = (&'static str, fn(usize, usize) -> f64);

pub(super) const HOSTILE: [Kind; 9] = [
    ("plain", noise),
    ("far from the origin", |row, column| 4e6 + noise(row, column)),
    ("far clusters", |row, column| 1e4 * noise(row % 5, column) + noise(row, column)),
    ("near copies", |row, column| noise(row % 7, column) + 1e-7 * noise(row, column)),
    ("outliers", |row, column| noise(row, column) * [1e3, 1e9, 1e40, 1.0][(row % 90).min(3)]),
    ("mixed scales", |row, column| noise(row, column) * 10_f64.powi(column as i32 % 15 - 8)),
    ("shrinking rows", |row, column| noise(row, column) * 2_f64.powi(-(row as i32 % 40))),
    // In a frame that fits [-1, 1], these all round the same way, by almost half a step.
    ("int8 halves", |row, column| match column {
        0 => noise(row, 0).signum(),
        _ => ((noise(row, column) * 120.0).round() + [0.499, 0.501][row % 2]) / 127.0,
    }),
    ("f16 halves", |row, column| match column {
        0 => noise(row, 0).signum(),
        _ => noise(row / 2, column).signum() * (1024.0 + [0.499, 0.501][row % 2]) / 2048.0,
    }),
];

/// Audits every screen of the device that serves the metric, and counts the pairs checked.
fn audit(engine: &Engine, metric: Metric, rows: Points<'_>, name: &str) -> usize {
    let radii = [AuditRadius::Infinite, AuditRadius::Sampled];
    audit_with(engine, (&engine.strategies(), &radii), metric, rows, name)
}

fn audit_with(
    engine: &Engine,
    (strategies, radii): (&[Strategy], &[AuditRadius]),
    metric: Metric,
    rows: Points<'_>,
    name: &str,
) -> usize {
    let accelerator = engine.accelerators().next().expect("this test needs an OpenCL device");
    let space = Space { metric, columns: rows.columns() };
    let mut pairs = 0;
    let works = |choice: &Choice| strategies.contains(&choice.method.strategy());
    for choice in serving(accelerator.limits(), space).filter(works) {
        let Some((scanner, Packing { bound, .. })) = choice.screen() else { continue };
        let audit = Audit {
            scanner,
            scan: Scan::plain(bound),
            points: rows.slice_rows(0..ROWS),
            // Half of them are among the points.
            queries: rows.slice_rows(ROWS - QUERIES / 2..ROWS + QUERIES / 2),
            frame: Frame::fit(rows, space),
        };
        for &radius in radii {
            let checked = accelerator.run(|run| audit.check(run, radius));
            let context = format!("{} with {space:?} on {name}", scanner.strategy());
            pairs += checked.unwrap_or_else(|error| panic!("{context}: {error}")).0.len();
        }
    }
    pairs
}

fn open() -> Engine {
    Engine::open(vec![device()], None).unwrap()
}

#[test]
fn bounds_hold_for_each_pair_of_hostile_rows() {
    let engine = open();
    for metric in
        [Metric::Euclidean, Metric::Cosine, Metric::Dot, Metric::Manhattan, Metric::Chebyshev]
    {
        for (name, value) in HOSTILE {
            for columns in [3, 130] {
                let rows = Array2::from_shape_fn((ROWS + QUERIES, columns), |(r, c)| value(r, c));
                assert!(audit(&engine, metric, (&rows).into(), name) > ROWS * QUERIES / 2);
            }
        }
    }
}

/// The device, with an int8 screen whose queries have no offset.
pub(super) fn with_int8() -> Engine {
    let with_bytes = |limits: &mut Limits| limits.instructions.dot = Some(ByteDot::Plain);
    Engine::open(vec![device().disguised(with_bytes)], None).unwrap()
}

/// Rows of two directions, which rounding to int8 moves straight away from each other. Gives the
/// least by which a pair of unlike rows is longer than its bound.
fn least_margin_of_leaning_rows() -> crate::Result<f64> {
    let engine = with_int8();
    let (accelerator, space) = (engine.accelerators().next().unwrap(), Space::euclidean(64));
    let sign = |kind: usize, column: usize| if column >> (kind % 2) & 1 == 0 { 1.0 } else { -1.0 };
    let rows = &Array2::from_shape_fn((200, 64), |(row, column)| {
        (20 + row / 2) as f64 * sign(row, column) + 0.499 * sign(row + 1, column)
    });
    let is_int8 = |choice: &Choice| choice.method.strategy() == Strategy::TiledInt8;
    let choice = serving(accelerator.limits(), space).find(is_int8).unwrap();
    let (scanner, Packing { bound, .. }) = choice.screen().unwrap();
    let frame = Frame { scale: 1.0 / 127.0, centre: vec![0.0; 64] };
    let (points, queries) = (rows.into(), rows.into());
    let audit = Audit { scanner, scan: Scan::plain(bound), points, queries, frame };
    let (pairs, _) = accelerator.run(|run| audit.check(run, AuditRadius::Infinite))?;
    let unlike = pairs.iter().filter(|pair| pair.query % 2 != pair.point % 2);
    Ok(unlike.map(|pair| pair.length - pair.lower).fold(f64::INFINITY, f64::min))
}

#[test]
fn the_bound_from_leans_holds_with_little_to_spare() {
    // Each residual is 4, and the triangle inequality alone would leave more than 2.
    let margin = least_margin_of_leaning_rows().unwrap();
    assert!(margin < 0.2, "{margin}");
    Faults::watch().plant("2.0f * loss", "1.9f * loss");
    let error = least_margin_of_leaning_rows().unwrap_err();
    assert!(error.to_string().contains("has the lower bound"), "{error}");
}

#[test]
fn the_bound_from_leans_holds_for_each_pair_of_hostile_rows() {
    let (engine, radii) = (with_int8(), [AuditRadius::Infinite]);
    for metric in [Metric::Euclidean, Metric::Cosine] {
        for (name, value) in HOSTILE {
            for columns in [3, 130, 2000] {
                let rows = Array2::from_shape_fn((ROWS + QUERIES, columns), |(r, c)| value(r, c));
                let checked = (&[Strategy::TiledInt8][..], &radii[..]);
                assert!(audit_with(&engine, checked, metric, (&rows).into(), name) > 2000);
            }
        }
    }
}

/// With k = n every pair gets a bound. With a small k, none within the new radius may be dropped.
#[test]
fn a_shortlists_bounds_hold_for_each_pair_of_hostile_rows() {
    let as_iris = |limits: &mut Limits| {
        (limits.fp64, limits.instructions.dot) =
            (false, limits.instructions.dot.or(Some(ByteDot::Plain)));
        limits.kind = DeviceKind::IntegratedGpu;
    };
    let engine = Engine::open(vec![device().disguised(as_iris)], None).unwrap();
    // The screen's bound stays where it is the higher, so the loosest screen leaves the most to check.
    let radii = [AuditRadius::Shortlisted(ROWS), AuditRadius::Shortlisted(ROWS / 4)];
    for (metric, strategy) in [
        (Metric::Euclidean, Strategy::TiledInt8),
        (Metric::Cosine, Strategy::TiledInt8),
        (Metric::Dot, Strategy::TiledInt8),
        (Metric::Manhattan, Strategy::Direct),
        (Metric::Chebyshev, Strategy::Direct),
    ] {
        for (name, value) in HOSTILE {
            for columns in [3, 132] {
                let rows = Array2::from_shape_fn((ROWS + QUERIES, columns), |(r, c)| value(r, c));
                let pairs =
                    audit_with(&engine, (&[strategy], &radii), metric, (&rows).into(), name);
                assert!(pairs >= (ROWS + ROWS / 4) * QUERIES, "{metric} on {name}: {pairs}");
            }
        }
    }
}

/// From empty rows to full ones.
pub(super) fn bit_rows(rows: usize, columns: usize) -> Array2<u8> {
    let byte = |(row, column): (usize, usize)| {
        let is_set = |bit: &usize| noise(row, column * 8 + bit).abs() < (row % 9) as f64 / 8.0;
        (0..8).filter(is_set).map(|bit| 1_u8 << bit).sum::<u8>()
    };
    Array2::from_shape_fn((rows, columns), byte)
}

#[test]
fn a_large_card_settles_rows_of_few_bits_in_its_screen() {
    let large = |limits: &mut Limits| {
        (limits.kind, limits.compute_units) = (crate::model::DeviceKind::DiscreteGpu, 132);
        (limits.max_group_size, limits.instructions.dot) = (256, Some(ByteDot::Plain));
    };
    let engine = Engine::open(vec![device().disguised(large)], None).unwrap();
    let rows = Array2::from_shape_fn((4070, 2), |(row, column)| {
        (128.0 * (noise(row, column) + 1.0)) as u8
    });
    let (queries, points) = rows.view().split_at(ndarray::Axis(0), 70);
    let search = |strategy| {
        let index = engine.index(points).metric(Metric::Hamming).strategy(strategy).build();
        index.unwrap().search(queries, 20).unwrap()
    };
    let found = search(Strategy::TiledInt8);
    assert_eq!(found.indices(), search(Strategy::Exact).indices());
    assert_eq!(found.report().stepped_down(), 0);
    assert!(found.report().rescored() < 70 * 100, "{:?}", found.report());
}

#[test]
fn bounds_hold_for_each_pair_of_bit_rows() {
    let (engine, counting, rows) = (open(), with_int8(), bit_rows(ROWS + QUERIES, 12));
    let of_counting =
        (&[Strategy::TiledInt8][..], &[AuditRadius::Infinite, AuditRadius::Sampled][..]);
    for metric in [Metric::Hamming, Metric::Jaccard] {
        assert!(audit(&engine, metric, (&rows).into(), "bits") > ROWS * QUERIES / 2);
        assert!(
            audit_with(&counting, of_counting, metric, (&rows).into(), "bits") > ROWS * QUERIES / 2
        );
    }
}
