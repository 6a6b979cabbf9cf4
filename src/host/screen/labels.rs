//! Labels that a scan compares itself, so that a query's nearest points cost no hits if it may not have them.

use crate::host::simd::Lanes;
use crate::host::task::Task;
use crate::model::{LabelRule, Labels};

pub(super) struct ScannedLabels<'a> {
    rule: LabelRule,
    /// That of each position.
    points: Vec<u32>,
    /// As the caller gave them.
    pub queries: &'a [u32],
}

impl<'a> ScannedLabels<'a> {
    /// `rows` has the row at each position.
    pub fn new(
        task: &Task<'_>,
        rows: impl Iterator<Item = u32>,
        (rule, labels): (LabelRule, Labels<'a>),
    ) -> Self {
        let by_row = &labels.points[task.offset..];
        let points = rows.map(|row| by_row[row as usize]).collect();
        Self { rule, points, queries: labels.queries }
    }

    /// Lowers to minus infinity those of a query's scores that its label does not allow.
    #[inline(always)]
    pub fn apply<L: Lanes>(
        &self,
        lanes: L,
        scores: &mut [L::Vector],
        first_position: usize,
        label: u32,
    ) {
        let if_unequal =
            if self.rule == LabelRule::Same { f32::NEG_INFINITY } else { f32::INFINITY };
        let (sign, magnitude) = (lanes.splat(1 << 31), lanes.splat(!(1 << 31)));
        for (vector, score) in scores.iter_mut().enumerate() {
            let labels = lanes.load(&self.points[first_position + vector * L::COUNT..]);
            // Lanes compare only floats, and no integer but 0 becomes the float 0.
            let apart = lanes.and(lanes.to_float(lanes.xor(labels, lanes.splat(label))), magnitude);
            let turned = lanes.where_at_least(lanes.splat(0), apart, sign);
            *score = lanes.min(*score, lanes.xor(lanes.splat(if_unequal.to_bits()), turned));
        }
    }
}
