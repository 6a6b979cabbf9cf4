//! The view that an index keeps of its points by their labels, or for a mask.

use ndarray::s;

use super::problem::{device, scattered};
use crate::api::{Engine, Query};
use crate::model::Strategy;

#[test]
fn a_mask_that_comes_again_gets_a_view_which_no_other_mask_uses() {
    let (host, rows) = (Engine::new("host".parse().unwrap()).unwrap(), scattered(20_000, 1));
    let (index, query) = (host.index(&rows).build().unwrap(), rows.slice(s![..1, ..]));
    let exact = host.index(&rows).strategy(Strategy::Exact).build().unwrap();
    let route = |mask: &[bool]| {
        let [found, expected] =
            [&index, &exact].map(|index| index.query(query).filter(mask).nearest(3).unwrap());
        assert_eq!(
            (found.indices(), found.distances()),
            (expected.indices(), expected.distances())
        );
        let [count, expected] = [&index, &exact]
            .map(|index| index.query_self().filter(mask).rows(0..2).count(1e6).unwrap());
        assert_eq!(count.counts(), expected.counts());
        found.report().route().to_owned()
    };
    let mut mask = Vec::from_iter((0..20_000).map(|row| row % 9 == 1));
    let searches = (0..100).take_while(|_| route(&mask) != "kept").count();
    assert!((1..100).contains(&searches), "{searches}");
    mask[0] = true;
    assert_ne!(route(&mask), "kept");
}

#[test]
fn labels_that_come_again_get_a_view_which_no_other_labels_use() {
    let host = Engine::new("host".parse().unwrap()).unwrap();
    // Coarse values give ties, which must still go to the lower index.
    let rows = scattered(30_000, 1).mapv(|value| (value / 1e6).floor());
    let (points, queries) = (rows.slice(s![..29_000, ..3]), rows.slice(s![29_000.., ..3]));
    let labels = |count: u32, kinds: u32| Vec::from_iter((0..count).map(|row| !(row * 7 % kinds)));
    // Some queries have a label that no point has.
    let (mut theirs, own, sides) = (labels(29_000, 50), labels(1000, 53), labels(29_000, 3));
    let exact = host.index(points).strategy(Strategy::Exact).build().unwrap();

    for engine in [host.clone(), Engine::open(vec![device()], None).unwrap()] {
        let index = engine.index(points).build().unwrap();
        let check = |theirs: &[u32], k, of_own_points: bool| {
            let [found, expected] = [&index, &exact].map(|index| {
                let query: Query<'_> = match of_own_points {
                    true => index.query_self().rows(500..2000).same_label(theirs, theirs),
                    false => index.query(queries).same_label(theirs, &own),
                };
                let others = if of_own_points { &sides[..] } else { &sides[..1000] };
                query.other_labels(&sides, others).nearest(k).unwrap()
            });
            assert_eq!(found.indices(), expected.indices(), "{engine:?}");
            assert_eq!(found.distances(), expected.distances(), "{engine:?}");
            found.report().route() == "kept"
        };
        let searches = (0..40).take_while(|_| !check(&theirs, 5, false)).count();
        assert!((1..40).contains(&searches), "{searches} on {engine:?}");
        check(&theirs, 600, false);
        assert!(check(&theirs, 5, true), "{engine:?}");

        let nearest =
            exact.query(queries).same_label(&theirs, &own).other_labels(&sides, &sides[..1000]);
        let nearest = nearest.nearest(1).unwrap().indices()[[0, 0]];
        theirs[nearest] = own[1];
        assert!(!check(&theirs, 5, false), "{engine:?}");
    }
}
