//! Filters that leave few points, which are gathered, or whose boxes a tree skips.

use clknn::ndarray::s;
use clknn::{DeviceKind, Strategy};

use crate::support::data::{Random, normal, offsets};
use crate::support::{Case, Target, sized, targets};

#[test]
fn few_allowed_rows_give_the_same_answer() {
    let (n, m) = sized((30_000, 300), (300, 6));
    for d in [3, 64] {
        let (mut random, (points, queries)) = (Random::new(1), normal::<f32>(2, n, m, d));
        let case = || Case::new(&points, &queries).by_route("view").label(d);
        let masks = [0.01, 0.0002, 0.0].map(|chance| random.mask(n, chance));
        for mask in &masks {
            case().filter(mask).searches([(m, 10), (1, 10)]).check();
        }
        for (route, mask) in [("listed", 0), ("listed", 2), ("kept", 0), ("kept", 2)] {
            case().by_route(route).filter(&masks[mask]).searches([(9.min(m), 10), (1, 10)]).check();
        }
        let [theirs, own] = [n, m].map(|rows| random.labels(rows, 500));
        let half = random.mask(n, 0.5);
        let both = || case().filter(&half).labels(&theirs, &own, true);
        both().by_route("listed").searches([(1, 10)]).check();
        both().by_route("kept").uploaded().searches([(9.min(m), 100), (m, 10)]).check();
        for route in ["view", "kept", "whole"] {
            case().by_route(route).labels(&theirs, &own, true).k(10).check();
        }
        case().unforced().filter(&masks[0]).k(10).check();
        let wide = [&theirs, &own].map(|labels| Vec::from_iter(labels.iter().map(|label| !label)));
        let (mask, points_at, queries_at) =
            (random.mask(n, 0.01), offsets(&[n / 3, 0, n - n / 3]), offsets(&[2, 1, m - 3]));
        let batch = || case().offsets(&points_at, &queries_at).rows(1..m);
        batch().labels(&wide[0], &wide[1], true).k(3).check();
        batch().filter(&mask).labels(&theirs, &own, false).k(3).check();
    }
}

#[test]
fn a_graph_among_few_rows_leaves_out_each_points_own() {
    let n = sized(4000, 100);
    let mut random = Random::new(3);
    let points = random.lattice(n, 3, 3);
    let (labels, mask) = (random.labels(n, n / 40), random.mask(n, 0.02));
    for includes_self in [false, true] {
        let case = || Case::graph(&points).include_self(includes_self).by_route("view");
        case().labels(&labels, &labels, true).ks([1, 60]).check();
        case().by_route("kept").labels(&labels, &labels, true).ks([1, 60]).check();
        case().filter(&mask).k(2).check();
        case().by_route("listed").filter(&mask).k(2).check();
    }
}

#[test]
fn a_selective_mask_costs_by_the_rows_that_it_allows() {
    let (n, m) = sized((100_000, 100), (3000, 2));
    let (points, queries) = normal::<f32>(4, n, m, 64);
    let mask = Vec::from_iter((0..n).map(|row| row % 1000 == 0));
    for target in targets() {
        let index = target.engine.index(&points).build().unwrap();
        let last = std::sync::Mutex::new(0.0);
        let watch = |share| {
            *last.lock().unwrap() = share;
            std::ops::ControlFlow::Continue(())
        };
        let found = index.query(&queries).filter(&mask).on_progress(watch).nearest(2).unwrap();
        assert!(["view", "listed"].contains(&found.report().route()), "{:?}", found.report());
        assert!(found.report().rescored() <= (m * n / 1000) as u64, "{:?}", found.report());
        assert_eq!(*last.lock().unwrap(), 1.0, "{target}");
    }
}

#[test]
fn a_tree_skips_the_boxes_that_a_filter_leaves_empty() {
    let (n, m) = sized((100_000, 600), (500, 4));
    let (points, queries) = normal::<f32>(5, n, m, 3);
    let mask = Vec::from_iter(points.column(0).iter().map(|&x| x > 1.5));
    let [theirs, own] = [&points, &queries].map(|rows| {
        Vec::from_iter(rows.column(0).iter().map(|&x| u32::from(x > 0.0).wrapping_neg()))
    });
    let opposite = Vec::from_iter(own.iter().map(|label| !label));
    let case = || Case::new(&points, &queries).pruned().searches([(m, 5), (2, 70)]).ordinary();
    case().filter(&mask).check();
    case().labels(&theirs, &own, false).check();
    case().filter(&mask).labels(&theirs, &opposite, true).check();

    let host = clknn::Engine::new("host".parse().unwrap()).unwrap();
    let index = host.index(&points).strategy(Strategy::Pruned).build().unwrap();
    let found = index.query(&queries).other_labels(&theirs, &own).nearest(5).unwrap();
    assert!(found.report().rescored() < (n + 2000 * m) as u64, "{:?}", found.report());
}

#[test]
fn copies_stay_cheap_under_a_filter() {
    let (n, m) = sized((70_000, 64), (400, 10));
    let (mut points, queries) = normal::<f32>(6, n, m, 64);
    points.slice_mut(s![..;2, ..]).fill(0.0);
    let mut random = Random::new(7);
    let (mask, theirs, own) = (random.mask(n, 0.9), random.labels(n, 3), random.labels(m, 3));
    // A GPU with fast f64 rightly measures so few pairs, sooner than it could find the copies.
    let is_processor =
        |target: &Target| matches!(target.device().kind(), DeviceKind::Cpu | DeviceKind::Host);
    for target in targets() {
        let strategy = if is_processor(target) { Strategy::Auto } else { Strategy::Direct };
        let case = || Case::new(&points, &queries).only(strategy).k(5).avoiding_exact();
        case().filter(&mask).check_on([target]);
        case().labels(&theirs, &own, false).check_on([target]);
    }
}

#[test]
fn a_copy_is_left_out_only_if_earlier_ones_serve_every_query() {
    let (n, m) = sized((30_000, 40), (400, 8));
    let (mut points, queries) = normal::<f32>(6, n, m, 64);
    points.slice_mut(s![..;2, ..]).fill(0.0);
    let own = Vec::from_iter((0..m as u32).map(|row| row % 4));
    let patterns: [fn(usize) -> usize; 3] =
        [|row| row / 2 % 2, |row| row / 40 % 3, |row| usize::from(row % 98 == 96) + row / 300 * 2];
    for pattern in patterns {
        let theirs = Vec::from_iter((0..n).map(|row| pattern(row) as u32));
        for same in [false, true] {
            let case = Case::new(&points, &queries).only(Strategy::Direct).k(5);
            case.labels(&theirs, &own, same).check();
        }
    }
}
