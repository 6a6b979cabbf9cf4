//! Points that hold their own biases, as Hopper's do, under a scan that runs anywhere.

use ndarray::Array2;

use super::bounds::HOSTILE;
use super::problem::device;
use crate::api::Engine;
use crate::device::architectures::modelled;
use crate::model::{
    Arithmetic, Bound, Frame, Layout, Limits, MatrixUnit, Metric, Norm, Space, Strategy,
};
use crate::opencl::faults::Faults;
use crate::strategy::{Audit, AuditRadius, Scan, ScanKernel, Scanner, serving};

const ROWS: usize = 300;
const QUERIES: usize = 20;

/// So many columns at least pad each row.
const PADDING: usize = 16;

/// A screen with padded rows, whose points hold their biases or do not.
struct Holding(&'static dyn Scanner, bool);

impl Scanner for Holding {
    fn strategy(&self) -> Strategy {
        self.0.strategy()
    }

    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic> {
        self.0.arithmetic(norm)
    }

    fn runs_on(&self, limits: &Limits) -> bool {
        self.0.runs_on(limits)
    }

    fn layout(&self, limits: &Limits, space: Space) -> Layout {
        let space = Space { columns: space.columns + PADDING, ..space };
        Layout { holds_biases: self.1, ..self.0.layout(limits, space) }
    }

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        let space = Space { columns: scan.dimensions() + PADDING, ..scan.bound.space };
        self.0.kernel(limits, &Scan { bound: Bound { space, ..scan.bound }, ..*scan })
    }
}

fn open() -> Engine {
    let device = device().disguised(|limits| limits.instructions = modelled(MatrixUnit::Plain));
    Engine::open(vec![device], None).unwrap()
}

/// Audits each pair's bound and the cutoffs, and gives the scores.
fn scores(
    engine: &Engine,
    (strategy, metric): (Strategy, Metric),
    (columns, value): (usize, fn(usize, usize) -> f64),
    holds_biases: bool,
) -> Vec<f32> {
    let rows = &Array2::from_shape_fn((ROWS, columns), |(row, column)| value(row, column));
    let (accelerator, space) =
        (engine.accelerators().next().unwrap(), Space { metric, columns: rows.ncols() });
    let mut choices = serving(accelerator.limits(), space);
    let choice = choices.find(|choice| choice.method.strategy() == strategy).unwrap();
    let (scanner, packing) = choice.screen().unwrap();
    let audit = Audit {
        scanner: &Holding(scanner, holds_biases),
        scan: Scan::plain(packing.bound),
        points: rows.into(),
        queries: crate::Points::from(rows).slice_rows(0..QUERIES),
        frame: Frame::fit(rows.into(), space),
    };
    let check = |radius| accelerator.run(|run| audit.check(run, radius)).unwrap().0;
    check(AuditRadius::Sampled);
    let pairs = check(AuditRadius::Infinite);
    assert_eq!(pairs.len(), ROWS * QUERIES);
    pairs.iter().map(|pair| pair.score).collect()
}

#[test]
fn bounds_hold_for_each_pair_of_hostile_rows_and_integer_scores_do_not_change() {
    let engine = open();
    // In int8, these leave room for the fewest digits and for the most.
    for (metric, columns) in [(Metric::Euclidean, 112), (Metric::Euclidean, 96), (Metric::Dot, 96)]
    {
        for (name, value) in HOSTILE {
            scores(&engine, (Strategy::Tensor, metric), (columns, value), true);
            let [held, apart] = [true, false].map(|holds| {
                scores(&engine, (Strategy::TensorInt8, metric), (columns, value), holds)
            });
            assert!(held == apart, "{metric} on {name}");
        }
    }
}

#[test]
fn ordinary_rows_hold_all_of_their_bias() {
    let (_, plain) = HOSTILE[0];
    let all_scores = |engine: Engine| {
        let kinds = [(Metric::Euclidean, plain), (Metric::Dot, plain)];
        [Strategy::Tensor, Strategy::TensorInt8].map(|strategy| {
            kinds.map(|(metric, value)| scores(&engine, (strategy, metric), (96, value), true))
        })
    };
    let sound = all_scores(open());
    Faults::watch().plant("source != NO_ROW ? bias : NEVER", "source != NO_ROW ? 0 : NEVER");
    assert!(all_scores(open()) == sound);
}
