//! A kept index gives up a strategy that keeps leaving its queries to others.

use ndarray::{Array2, s};

use super::problem::{device, scattered};
use crate::api::Engine;
use crate::model::Strategy;

/// The strategy of each of three searches, and whether most of its queries stepped down.
fn searches(points: &Array2<f32>) -> [(Strategy, bool); 3] {
    // The choice must not depend on the processor at hand.
    let device = device().disguised(|limits| (limits.compute_units, limits.float_lanes) = (2, 8));
    let engine = Engine::open(vec![device], None).unwrap();
    let (index, queries) = (engine.index(points.slice(s![..64, ..])).build().unwrap(), points);
    [(); 3].map(|()| {
        let found = index.search(queries, 1).unwrap();
        (found.report().strategy(), 2 * found.report().stepped_down() > queries.nrows() as u64)
    })
}

#[test]
fn fused_is_given_up_where_ties_fill_its_keys() {
    let distinct = scattered(1500, 1);
    assert_eq!(searches(&distinct), [(Strategy::Fused, false); 3]);

    let tied = Array2::from_shape_fn(distinct.dim(), |(row, _)| (row % 2) as f32);
    let [first, _, last] = searches(&tied);
    assert_eq!(first, (Strategy::Fused, true));
    assert_ne!(last.0, Strategy::Fused);
}
