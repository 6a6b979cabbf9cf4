//! Sizes one below, at and one above each tile.

use clknn::f16;

use crate::support::data::normal;
use crate::support::{Case, sized};

fn around(sizes: &[usize]) -> Vec<usize> {
    sizes.iter().flat_map(|&size| [size - 1, size, size + 1]).collect()
}

#[test]
fn points_around_each_tile() {
    for n in sized(around(&[2, 8, 16, 64, 128, 256, 512, 1024]), vec![1, 9, 127, 129]) {
        let (points, queries) = normal::<f32>(n as u64, n, sized(70, 3), sized(16, 3));
        // With k = n, a point that a kernel skips or invents cannot go unseen.
        Case::new(&points, &queries).k(n.min(3)).searches([(3, n)]).check();
    }
}

#[test]
fn queries_around_each_block() {
    let counts = sized(around(&[2, 6, 16, 32, 48, 64, 128, 192, 384, 516]), vec![1, 17, 49, 129]);
    let most = *counts.last().unwrap();
    let (points, queries) = normal::<f32>(1, sized(1500, 140), most, sized(32, 9));
    Case::new(&points, &queries).searches(counts.into_iter().map(|m| (m, 4))).ordinary().check();
}

#[test]
fn dimensions_around_each_step() {
    let full = [around(&[2, 8, 16, 32, 64, 128]), vec![4, 5, 770]].concat();
    for d in sized(full, vec![1, 7, 8, 33]) {
        let (points, queries) = normal::<f32>(d as u64, sized(700, 140), sized(70, 3), d);
        let case = Case::new(&points, &queries).k(5).searches([(3, 5)]);
        // In the fewest dimensions, neighbours lie closer than a narrow format resolves.
        if d < 4 {
            case.check()
        } else {
            case.ordinary().check()
        };
    }
}

#[test]
fn k_around_each_group_size() {
    let ks = sized(around(&[2, 16, 32, 64, 128, 256, 1024]), vec![1, 32, 33, 257]);
    let (points, queries) = normal::<f32>(2, sized(3000, 300), sized(20, 2), sized(16, 4));
    Case::new(&points, &queries).ks(ks).check();
}

#[test]
fn k_has_no_cap_but_n() {
    let (n, ks) = sized((6000, [101, 2049, 6000]), (520, [101, 513, 520]));
    let (points, queries) = normal::<f32>(3, n, sized(12, 1), 8);
    Case::new(&points, &queries).ks(ks).check();
}

#[test]
fn few_queries_among_many_points() {
    let (points, queries) = normal::<f32>(4, sized(150_001, 3001), sized(3, 1), sized(16, 4));
    Case::new(&points, &queries).k(sized(100, 10)).searches([(1, 1)]).ordinary().check();
}

#[test]
fn short_and_long_rows_in_several_blocks() {
    // A matrix kernel keeps short queries in registers, and stages long ones a span at a time.
    for d in [64, 260] {
        let (points, queries) = normal::<f32>(d as u64, sized(1100, 140), sized(270, 35), d);
        Case::new(&points, &queries).k(3).ordinary().check();
    }
}

#[test]
fn a_large_k_for_a_few_wide_queries() {
    for d in sized(vec![200, 257], vec![5]) {
        let (points, queries) = normal::<f32>(5, sized(6000, 200), 2, d);
        Case::new(&points, &queries).k(sized(400, 130)).check();
    }
}

#[test]
fn many_queries_take_their_nearest_centre() {
    // A matrix kernel packs the centres, frames short queries once, and keeps only each tile's winner.
    for d in sized(vec![8, 128], vec![22]) {
        let (points, queries) = normal::<f16>(6, sized(700, 200), sized(1500, 300), d);
        Case::new(&points, &queries).k(1).ordinary().check();
    }
}
