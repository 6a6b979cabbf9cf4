//! Sorts cells into regions that lie far apart. Each can then have a frame of its own.

use super::leaves::Leaf;
use super::sample::{median, square};

/// Cells are in one region if their centres are within so many times their two radii.
const LINK: f32 = 8.0;

/// With fewer rows, a leaf's radius says little.
const LEAST_ROWS: usize = 3;

pub(super) fn is_telling(leaf: &Leaf) -> bool {
    leaf.rows.len() >= LEAST_ROWS && leaf.radius > 0.0
}

/// Each keeps the order of its leaves.
pub(super) fn regions(leaves: Vec<Leaf>) -> Vec<Vec<Leaf>> {
    let usual =
        median(leaves.iter().filter(|leaf| is_telling(leaf)).map(|own| own.radius).collect());
    let apart = |one: usize, other: usize| square(&leaves[one].centre, &leaves[other].centre);
    let are_linked = |one: usize, other: usize| {
        let radii = leaves[one].radius.max(usual) + leaves[other].radius.max(usual);
        apart(one, other) <= (LINK * radii).powi(2)
    };
    let (large, small): (Vec<_>, Vec<_>) =
        (0..leaves.len()).partition(|&nth| leaves[nth].rows.len() >= LEAST_ROWS);

    let (mut numbers, mut count, mut unreached) = (vec![0; leaves.len()], 0, large.clone());
    while let Some(seed) = unreached.pop() {
        let mut reached = vec![seed];
        while let Some(one) = reached.pop() {
            numbers[one] = count;
            reached.extend(unreached.extract_if(.., |&mut other| are_linked(one, other)));
        }
        count += 1;
    }
    for one in small.into_iter().filter(|_| count > 1) {
        let squares = large.iter().map(|&other| (apart(one, other), numbers[other]));
        numbers[one] = squares.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, number)| number);
    }
    let mut regions = Vec::from_iter((0..count.max(1)).map(|_| Vec::new()));
    leaves.into_iter().zip(numbers).for_each(|(leaf, number)| regions[number].push(leaf));
    regions
}
