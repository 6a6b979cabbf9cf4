//! Finds the highest of some scores, or the one of a given rank. None of them is a NaN.

use super::floats::by_halves;
use super::simd::{Lanes, in_lanes};
use crate::model::{Instructions, TOGETHER};

/// Among so few scores, comparing each with all the others is faster than a selection, whose branches cannot be foreseen.
pub(super) const MOST_COMPARED: usize = 96;

/// The first position of the highest. Their number is a multiple of 64.
#[inline(always)]
pub(super) fn position_of_highest<L: Lanes>(lanes: L, scores: &[f32]) -> usize {
    let words: &[u32] = bytemuck::cast_slice(scores);
    let mut tops = [lanes.splat(f32::NEG_INFINITY.to_bits()); 4];
    for four in words.chunks_exact(4 * L::COUNT) {
        for (nth, top) in tops.iter_mut().enumerate() {
            *top = lanes.max(*top, lanes.load(&four[nth * L::COUNT..]));
        }
    }
    let top = lanes.max(lanes.max(tops[0], tops[1]), lanes.max(tops[2], tops[3]));
    let (highest, mut position) = (lanes.splat(highest_lane::<L>(top).to_bits()), 0);
    for (nth, words) in words.chunks_exact(64).enumerate().rev() {
        let mut equal = 0_u64;
        for at in (0..64).step_by(L::COUNT) {
            equal |= u64::from(lanes.at_least(lanes.load(&words[at..]), highest)) << at;
        }
        let own = 64 * nth + equal.trailing_zeros() as usize;
        position = std::hint::select_unpredictable(equal == 0, position, own);
    }
    position
}

/// That among the first `count`, from 1 for the highest. They may be reordered, and the rest of their last group overwritten.
pub(super) fn score_of_rank(scores: &mut [f32], count: usize, rank: usize) -> f32 {
    if count > MOST_COMPARED {
        return *scores[..count].select_nth_unstable_by(count - rank, f32::total_cmp).1;
    }
    let scores = &mut scores[..count.next_multiple_of(TOGETHER)];
    scores[count..].fill(f32::NEG_INFINITY);
    in_lanes!(Instructions::best(), lanes => by_comparing(lanes, bytemuck::cast_slice(scores), rank))
}

#[inline(always)]
fn by_comparing<L: Lanes>(lanes: L, scores: &[u32], rank: usize) -> f32 {
    let [zero, one, infinity] = [0.0, 1.0, f32::INFINITY].map(f32::to_bits);
    let (most, mut highest) =
        (lanes.splat((rank as f32 - 1.0).to_bits()), lanes.splat(f32::NEG_INFINITY.to_bits()));
    for own in scores.chunks_exact(L::COUNT) {
        let (own, mut ranks) = (lanes.load(own), [lanes.splat(zero); 4]);
        for others in scores.as_chunks::<4>().0 {
            for (rank, &other) in ranks.iter_mut().zip(others) {
                *rank = lanes
                    .add(*rank, lanes.where_at_least(lanes.splat(other), own, lanes.splat(one)));
            }
        }
        let ranks = lanes.add(lanes.add(ranks[0], ranks[1]), lanes.add(ranks[2], ranks[3]));
        // A score that too few others reach counts as minus infinity.
        let ceiling = lanes
            .xor(lanes.splat(infinity), lanes.where_at_least(most, ranks, lanes.splat(1 << 31)));
        highest = lanes.max(highest, lanes.min(own, ceiling));
    }
    highest_lane::<L>(highest)
}

#[inline(always)]
fn highest_lane<L: Lanes>(vector: L::Vector) -> f32 {
    let mut values = [f32::NEG_INFINITY; TOGETHER];
    values[..L::COUNT].copy_from_slice(bytemuck::cast_slice(&[vector]));
    by_halves(values, &|a, b| if a > b { a } else { b })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_those_of_a_sort_with_each_set_of_instructions() {
        let value = |nth: usize| {
            if nth % 11 == 3 { f32::NEG_INFINITY } else { (nth * 37 % 53) as f32 - 20.0 }
        };
        for (instructions, count) in Instructions::present().flat_map(|own| [(own, 64), (own, 192)])
        {
            let scores = Vec::from_iter((0..count).map(value));
            let mut sorted = scores.clone();
            sorted.sort_by(|a, b| b.total_cmp(a));
            let first = scores.iter().position(|&score| score == sorted[0]);
            assert_eq!(
                Some(in_lanes!(instructions, lanes => position_of_highest(lanes, &scores))),
                first
            );
            for (rank, expected) in (1..).zip(sorted) {
                let words = bytemuck::cast_slice(&scores);
                assert_eq!(
                    in_lanes!(instructions, lanes => by_comparing(lanes, words, rank)),
                    expected
                );
                assert_eq!(score_of_rank(&mut scores.clone(), count, rank), expected);
            }
        }
    }
}
