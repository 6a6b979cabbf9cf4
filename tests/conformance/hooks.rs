//! OpenCL C that maps coordinates before the search, or distances before selection.

use clknn::ndarray::{Array2, array};
use clknn::{ErrorKind, Hook, Metric, Neighbours, Query};

use crate::support::data::{Random, normal};
use crate::support::{Case, MIB, assert_error, hook_targets, sized, under_limit};

fn hook(body: &str) -> Hook {
    // SAFETY: each body here indexes its arrays within the shapes that its test gives them.
    unsafe { Hook::new(body) }
}

/// A pre hook that depends on all that it sees.
pub fn stretch(weights: &[f64]) -> (Hook, impl Fn(f64, usize, usize, bool) -> f64) {
    let body = "return value * weights[column] + (row % 7) / (is_query ? 10.0 : 30.0);";
    let model = |value: f64, row: usize, column: usize, is_query: bool| {
        value * weights[column] + (row % 7) as f64 / if is_query { 10.0 } else { 30.0 }
    };
    (hook(body).with("weights", weights), model)
}

/// A post hook that depends on all that it sees, drops pairs, and gives negative distances.
pub fn penalty(period: u32) -> (Hook, impl Fn(f64, usize, usize) -> f64) {
    let body = "const uint phase = (query + 3 * point) % period;\n\
                return phase == 0 ? INFINITY : phase == 1 ? NAN : distance * 0.3 - phase * 0.1;";
    let model = move |distance: f64, query: usize, point: usize| match (query + 3 * point)
        % period as usize
    {
        0 => f64::INFINITY,
        1 => f64::NAN,
        phase => distance * 0.3 - phase as f64 * 0.1,
    };
    (hook(body).with("period", period), model)
}

const WEIGHTS: [f64; 8] = [1.0, 0.3, 2.0, 0.7, 1.1, 1.0, 0.9, 1.7];

fn has_stage(found: &Neighbours, stage: &str) -> bool {
    found.report().kernel_times().iter().any(|&(name, _)| name == stage)
}

#[test]
fn a_pre_hook_keeps_the_fast_strategies() {
    let (points, queries) = normal::<f32>(1, sized(3000, 140), sized(70, 4), 8);
    let (hook, model) = stretch(&WEIGHTS);
    Case::new(&points, &queries).pre_hook(&hook, &model).ks([5, 1]).ordinary().check();
    Case::new(&points, &queries).pre_hook(&hook, &model).rows(1..4).within(2.0).uploaded().check();
}

#[test]
fn a_graph_maps_its_points_once_as_points() {
    let points = Random::new(2).rows::<f32>(sized(300, 30), 8);
    let (hook, model) = stretch(&WEIGHTS);
    let as_point = |value, row, column, _| model(value, row, column, false);
    Case::graph(&points).pre_hook(&hook, &as_point).k(3).check();
}

#[test]
fn a_pre_hook_sees_degrees() {
    let mut random = Random::new(3);
    let (points, queries) = (random.places(sized(300, 40)), random.places(4));
    let (hook, model) = stretch(&[0.5, -1.0]);
    Case::new(&points, &queries).metric(Metric::Haversine).pre_hook(&hook, &model).k(3).check();
}

#[test]
fn a_post_hook_ranks_and_drops_pairs() {
    let n = sized(3000, 140);
    let (points, queries) = normal::<f32>(4, n, sized(70, 3), 8);
    let (hook, model) = penalty(10);
    let case = || Case::new(&points, &queries).post_hook(&hook, &model);
    assert_eq!(case().k(5).searches([(1, n)]).check().counts()[0], n / 10 * 8);
    assert!(case().k(5).within(-0.01).check().counts().iter().any(|&count| count > 0));
}

#[test]
fn streaming_hooks_see_the_callers_indices() {
    let (points, queries) = normal::<f32>(5, 40_002, 30, 8);
    let ((pre, pre_model), (post, post_model)) = (stretch(&WEIGHTS), penalty(11));
    under_limit(MIB, |target| {
        let case = || Case::new(&points, &queries).rows(3..28).k(5);
        case().pre_hook(&pre, &pre_model).check_on([target]);
        case().post_hook(&post, &post_model).batch(3).within(-0.4).check_on([target]);
    });
}

#[test]
fn data_keeps_its_type_and_its_shape() {
    let body = "const double seen[] = {byte, bytes[2], bytes_length, small, large, word, wide,\n\
                huge, single, precise, table[table_columns + 1], table_rows, none_length};\n\
                return seen[query];";
    let table = array![[1_f32, 2.0], [3.0, 4.5], [5.0, 6.0]];
    let hook = (hook(body).with("byte", 200_u8).with("bytes", &[1_i8, 2, -3][..]))
        .with("small", -5_i32)
        .with("large", -(1_i64 << 40))
        .with("word", u32::MAX)
        .with("wide", 1_u64 << 63)
        .with("huge", 1e300)
        .with("single", 0.1_f32)
        .with("precise", 0.1)
        .with("table", table.t())
        .with("none", &[0.0; 0][..]);
    let (large, word, wide) = (-(2_f64.powi(40)), u32::MAX.into(), 2_f64.powi(63));
    let seen =
        [200.0, -3.0, 3.0, -5.0, large, word, wide, 1e300, 0.1_f32.into(), 0.1, 4.5, 2.0, 0.0];
    let (point, queries) = (array![[0_f32]], Array2::<f32>::zeros((seen.len(), 1)));
    Case::new(&point, &queries).post_hook(&hook, &|_, query, _| seen[query]).k(1).check();
}

#[test]
fn data_may_change_between_calls_and_hook_time_is_reported() {
    let (points, origin) = (array![[0_f32, 3.0, 0.0], [2.0, 0.0, 0.0]], array![[0_f32, 0.0, 0.0]]);
    let mut pre = hook("return value * weights[column];");
    let mut post = hook("return distance + costs[point % costs_length];");
    for target in hook_targets() {
        let index = target.engine.index(&points).build().unwrap();
        let search = |query: Query<'_>, expected: [f64; 2]| {
            let found = query.nearest(2).unwrap();
            assert_eq!(found.distances(), array![expected], "{target}");
            found
        };
        for (weights, expected) in [([10.0, 1.0, 1.0], [3.0, 20.0]), ([1.0, 5.0, 1.0], [2.0, 15.0])]
        {
            pre.set("weights", &weights[..]);
            assert!(has_stage(&search(index.query(&origin).pre_hook(&pre), expected), "pre hook"));
        }
        for (costs, expected) in [(&[1.0][..], [3.0, 4.0]), (&[0.0, 7.0], [3.0, 9.0])] {
            post.set("costs", costs);
            let found = search(index.query(&origin).post_hook(&post), expected);
            assert!(has_stage(&found, "post hook") || has_stage(&found, "all stages"));
        }
        search(index.query(&origin).pre_hook(&pre).post_hook(&post), [9.0, 15.0]);
        search(index.query(&origin), [2.0, 3.0]);
    }
}

#[test]
fn a_bad_hook_is_refused_with_its_cause() {
    let points = array![[1_f32, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let broken = hook("double x = scale;\n\nreturn x * mistake;").with("scale", 2.0);
    for target in hook_targets() {
        let index = target.engine.index(&points).build().unwrap();
        let pre = |hook: &Hook| index.query(&points).pre_hook(hook).nearest(1);
        let post = |hook: &Hook| index.query(&points).post_hook(hook).nearest(1);
        let kind = ErrorKind::InvalidInput;
        assert_error(pre(&broken), kind, &["pre hook:3", "mistake"]);
        assert_error(post(&broken), kind, &["post hook:3", "mistake"]);
        assert_error(
            pre(&hook("return 1 / (value - 5);")),
            kind,
            &["row 1", "column 1", "pre hook"],
        );
        assert_error(post(&hook("return 0;").with("a b", 1)), kind, &["\"a b\"", "a name is"]);
        assert_error(post(&hook("return 0;").with("point", 1)), kind, &["\"point\"", "taken"]);
        assert_eq!(index.graph(1).unwrap().indices(), array![[1], [0]]);
    }
}
