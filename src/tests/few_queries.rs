//! That a device with many compute units shares the finishing of a few queries among them.

use ndarray::Array2;

use super::bounds::HOSTILE;
use super::problem::device;
use crate::api::{Engine, Neighbours};
use crate::model::Strategy;
use crate::opencl::faults::Faults;

const K: usize = 250;

/// Two queries with two kinds of labels, the second of which only finishing applies.
fn search(engine: Engine, strategy: Strategy) -> Neighbours {
    let (_, value) = HOSTILE[0];
    let points = Array2::from_shape_fn((600, 262), |(row, column)| value(row, column) as f32);
    let index = engine.index(&points).strategy(strategy).build().unwrap();
    let (same, thirds) = (vec![0; 600], Vec::from_iter((0..600).map(|row| row % 3)));
    let query = index.query_self().same_label(&same, &same).other_labels(&thirds, &thirds);
    query.rows(5..7).nearest(K).unwrap()
}

fn with_many_units() -> Engine {
    Engine::open(vec![device().disguised(|limits| limits.compute_units = 8)], None).unwrap()
}

#[test]
fn a_first_wave_that_is_measured_ahead_gives_the_same_bits() {
    let expected = search(Engine::new("host".parse().unwrap()).unwrap(), Strategy::Exact);
    let found = search(with_many_units(), Strategy::Direct);
    assert_eq!((found.indices(), found.distances()), (expected.indices(), expected.distances()));
    assert_eq!(found.report().stepped_down(), 0);
}

#[test]
fn the_answer_comes_from_what_was_measured_ahead() {
    let sound = search(with_many_units(), Strategy::Direct);
    Faults::watch().plant("[chosen[nth].x] = measured;", "[chosen[nth].x] = measured + 1e-9;");
    let found = search(with_many_units(), Strategy::Direct);
    assert_eq!(found.distances().column(0), sound.distances().column(0).mapv(|least| least + 1e-9));
}
