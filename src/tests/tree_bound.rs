//! Attacks the bound of the `pruned` strategy pair by pair, through each of its walks.
//!
//! Whoever finishes compares the lower bound of every pair that it measures with the pair's f64
//! distance, and a forced strategy fails if one is above it. Here k is the size of a cloud, so every
//! pair of a cloud is measured.

use std::mem::discriminant;

use ndarray::Array2;

use super::problem::device;
use crate::api::Engine;
use crate::model::{DeviceKind, Limits, Metric, Result, Strategy};
use crate::opencl::faults::Faults;
use crate::plan::{WalkPlan, Walker};

const ROWS: usize = 960;

/// Clouds of these sizes take the walks in turn.
const WALKS: [(usize, Walker); 3] =
    [(16, Walker::Item(0)), (160, Walker::Group), (480, Walker::GroupInScratch)];

/// Seeded, from -1 to 1.
fn noise(row: usize, column: usize) -> f64 {
    let mixed = ((row << 8 | column) as u64 + 7).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0x94d0_49bb_1331_11eb) >> 11) as f64 / 2_f64.powi(52) - 1.0
}

type Kind = (&'static str, fn(usize, usize) -> f64);

const PLAIN: Kind = ("plain", noise);

/// Framing rounds these by as much as they differ.
pub(super) const NEAR_COPIES: Kind =
    ("near copies", |row, column| noise(row % 3, column) + 1e-7 * noise(row, column));

pub(super) const HOSTILE: [Kind; 9] = [
    PLAIN,
    NEAR_COPIES,
    ("map coordinates", |row, column| 4e6 + noise(row, column)),
    ("far clusters", |row, column| 1e6 * noise(row % 5, column) + noise(row, column)),
    ("outliers", |row, column| noise(row, column) * [1e3, 1e12, 1e40, 1.0][(row % 120).min(3)]),
    ("near copies among outliers", |row, column| match row % 120 {
        0 | 1 => 1e9 + 50.0 * noise(row, column),
        _ => noise(row, column),
    }),
    ("mixed scales", |row, column| noise(row, column) * 10_f64.powi(3 * column as i32 - 8)),
    ("squares that underflow", |row, column| match row % 3 {
        0 => noise(row, column),
        _ => noise(row, column) * 2_f64.powi(-50 - row as i32 % 90),
    }),
    ("beyond any scale", |row, column| 1e-160 * noise(row, column)),
];

pub(super) fn open(fp64: bool) -> Engine {
    let disguise = |limits: &mut Limits| {
        limits.fp64 &= fp64;
        // A large GPU would give so few queries a work-group each, whatever their k.
        if limits.kind != DeviceKind::Cpu {
            limits.compute_units = 1;
        }
    };
    Engine::open(vec![device().disguised(disguise)], None).unwrap()
}

fn audit(engine: &Engine, metric: Metric, columns: usize, kind: Kind, size: usize) -> Result<()> {
    let value = |(row, column)| match metric {
        Metric::Haversine => (80.0 * kind.1(row, column)) % 90.0,
        _ => kind.1(row, column),
    };
    let rows = Array2::from_shape_fn((ROWS, columns), value);
    let index = engine.index(&rows).metric(metric).batch(ROWS / size);
    let found =
        index.strategy(Strategy::Pruned).build()?.query_self().include_self(true).nearest(size)?;
    let report = found.report();
    assert_eq!(report.stepped_down(), 0, "{metric} on {}: {report:?}", kind.0);
    assert!(report.rescored() >= (ROWS * size) as u64, "{metric} on {}: {report:?}", kind.0);
    Ok(())
}

#[test]
fn the_bound_holds_for_each_pair_of_hostile_rows() {
    for engine in [true, false].map(open) {
        let limits = engine.accelerators().next().unwrap().limits();
        for (metric, columns, walks) in [
            (Metric::Euclidean, 3, &WALKS[..]),
            (Metric::Euclidean, 12, &WALKS[1..2]),
            (Metric::SqEuclidean, 1, &WALKS[1..2]),
            (Metric::Manhattan, 12, &WALKS[1..2]),
            (Metric::Chebyshev, 2, &WALKS[1..2]),
            (Metric::Haversine, 2, &WALKS[1..2]),
        ] {
            for &(size, walker) in walks {
                let taken = WalkPlan::first(limits, size, ROWS).walker;
                assert_eq!(discriminant(&taken), discriminant(&walker));
                for kind in HOSTILE {
                    audit(&engine, metric, columns, kind, size)
                        .unwrap_or_else(|error| panic!("{metric} on {}: {error}", kind.0));
                }
            }
        }
    }
}

#[test]
fn the_audit_notices_a_bound_with_too_little_slack() {
    Faults::watch().plant("magnitudes * (0x1p-23f", "magnitudes * (0x1p-27f");
    for fp64 in [true, false] {
        for (size, _) in &WALKS[..2] {
            let engine = open(fp64);
            audit(&engine, Metric::Euclidean, 3, PLAIN, *size).unwrap();
            let error = audit(&engine, Metric::Euclidean, 3, NEAR_COPIES, *size).unwrap_err();
            assert!(error.to_string().contains("lower bound"), "{error}");
        }
    }
}
