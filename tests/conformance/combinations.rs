//! Seeded random mixtures of every option. A failure's label gives its seed.

use clknn::Metric;

use crate::hooks::{penalty, stretch};
use crate::support::data::Random;
use crate::support::{Case, MIB, Target, seeds, sized, targets, under_limit};

/// Few metrics, types and dimensions, since each is another kernel to compile.
const METRICS: [Metric; 4] = [Metric::Euclidean, Metric::Euclidean, Metric::Cosine, Metric::Dot];
const COLUMNS: usize = 8;

fn cuts(random: &mut Random, rows: usize, clouds: usize) -> Vec<usize> {
    let mut cuts: Vec<usize> = (1..clouds).map(|_| random.below(rows + 1)).collect();
    cuts.extend([0, rows]);
    cuts.sort();
    cuts
}

fn check_seed(seed: u64, (least_points, most_points): (usize, usize), targets: &[&Target]) {
    let (mut random, mut coins) = (Random::new(seed), Random::new(!seed));
    let mut one_in = |odds| coins.below(odds) == 0;
    let (clouds, most_queries) = (random.size(6), sized(60, 3));
    let n = (least_points + random.below(most_points - least_points)).next_multiple_of(clouds);
    let is_graph = one_in(3);
    let m = if is_graph { n } else { random.size(most_queries).next_multiple_of(clouds) };
    let has_ties = one_in(3);
    let [points, queries] = [n, m].map(|rows| match has_ties {
        true => random.lattice(rows, COLUMNS, 2) + 1.0,
        false => random.rows(rows, COLUMNS),
    });
    let (point_cuts, query_cuts) = (cuts(&mut random, n, clouds), cuts(&mut random, m, clouds));
    let chance = random.pick(&[0.9, 0.5, 0.02]);
    let (mask, theirs, own) = (random.mask(n, chance), random.labels(n, 3), random.labels(m, 4));
    let ((pre, pre_model), (post, post_model)) = (stretch(&[0.9; COLUMNS]), penalty(5));
    let pre_model =
        |value, row, column, is_query| pre_model(value, row, column, is_query && !is_graph);

    let metric = random.pick(&METRICS);
    let case = match is_graph {
        true => Case::graph(&points).include_self(one_in(3)),
        false => Case::new(&points, &queries),
    };
    let mut case = case.metric(metric).k(random.size(sized(100, 15))).label(format!("seed {seed}"));
    case = match random.below(3) {
        0 => case.batch(clouds),
        1 => case.offsets(&point_cuts, if is_graph { &point_cuts } else { &query_cuts }),
        _ => case,
    };
    if is_graph || one_in(3) {
        let first = random.below(m);
        case = case.rows(first..m.min(first + random.size(most_queries)));
    }
    // Each takes in few enough points for the least memory limit.
    let radius = match (metric, has_ties) {
        (Metric::Euclidean, _) => 1.0,
        (Metric::Cosine, _) => 0.01,
        (_, true) => -28.0,
        (_, false) => -9.0,
    };
    match random.below(4) {
        0 => case = case.post_hook(&post, &post_model),
        1 => case = case.within(radius),
        2 if one_in(2) => case = case.max_distance(radius),
        _ => {}
    }
    if one_in(3) {
        case = case.filter(&mask);
    }
    if one_in(3) {
        case = case.labels(&theirs, &own, one_in(2));
    }
    if metric == Metric::Euclidean && one_in(3) {
        case = case.pre_hook(&pre, &pre_model);
    }
    // Uploaded points do not stream.
    if points.len() * 4 < MIB as usize && one_in(3) {
        case = case.uploaded();
    }
    case.check_on(targets.iter().copied());
}

#[test]
fn random_options_match_the_oracle() {
    let targets = Vec::from_iter(targets());
    seeds(80, 8).for_each(|seed| check_seed(seed, (sized(101, 16), sized(3000, 150)), &targets));
}

#[test]
fn random_options_match_the_oracle_while_streaming() {
    under_limit(MIB, |target| {
        (100..116).for_each(|seed| check_seed(seed, (33_000, 40_000), &[target]));
    });
}
