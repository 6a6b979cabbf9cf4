//! Measures every pair of some rows and a group of other rows, in f64.

use std::ops::RangeInclusive;

use super::gather::{Group, STRETCH, gather, group_from};
use super::norms::with_norm;
use crate::model::{
    Check, Column, Formula, Norm, Points, Result, Search, Strided, Sums, TOGETHER, shorter_way,
    vectorised,
};
use crate::system::parallel;

/// Some rows in f64, to be measured against one group after another.
pub(super) struct Crossing<'a> {
    formula: &'static Formula,
    norm: Norm,
    box_lengths: &'a [f64],
    columns: usize,
    widened: Vec<f64>,
    /// Each row's sum with itself, if the formula has such a thing.
    own_sums: Vec<f64>,
    gathered: Vec<Column>,
    sums: Vec<Sums>,
    /// The check that the rows have not had yet, and the sizes of those that would pass it.
    unchecked: Option<&'a dyn Check>,
    sound_sizes: RangeInclusive<f64>,
}

impl<'a> Crossing<'a> {
    pub fn new(search: &Search<'a>, source: Points<'_>, rows: &[usize]) -> Result<Self> {
        let (formula, columns) = (&search.space.metric.definition().formula, source.columns());
        let mut widened = vec![0.0; rows.len() * columns];
        for (&row, to) in rows.iter().zip(widened.chunks_exact_mut(columns)) {
            source.widen_row(row, to);
        }
        let (mut gathered, mut own_sums) =
            (vec![[0.0; TOGETHER]; columns.min(STRETCH)], Vec::new());
        if let Some(first_sum) = formula.first_sum {
            for group in rows.chunks(TOGETHER).map(|some| group_from(some.iter().copied())) {
                let mut sums = Sums::default();
                for stretch in parallel::ranges(columns, STRETCH) {
                    let gathered = &mut gathered[..stretch.len()];
                    gather(source, &group, stretch.start, gathered);
                    (first_sum.add_alongside)(&mut sums, gathered, gathered);
                }
                own_sums.extend(sums[0]);
            }
        }
        let is_choosy = search.space.metric.definition().objection.is_some();
        let mut crossing = Self {
            formula,
            norm: search.space.norm(),
            box_lengths: search.box_lengths,
            columns,
            widened,
            own_sums,
            gathered,
            sums: vec![Sums::default(); rows.len()],
            unchecked: search.unchecked,
            sound_sizes: if is_choosy { 1e-60..=1e60 } else { 0.0..=f64::MAX },
        };
        for nth in 0..rows.len() * usize::from(crossing.unchecked.is_some()) {
            let (whole, rest) = crossing.widened[nth * columns..][..columns].as_chunks();
            let mut sizes = [0.0; TOGETHER];
            add_sizes(&mut sizes, whole);
            let size = sizes.iter().chain(rest).map(|value| value.abs()).sum();
            crossing.check_unless_sound(&[size])?;
        }
        Ok(crossing)
    }

    /// A size is the sum of a row's magnitudes.
    #[inline]
    fn check_unless_sound(&mut self, sizes: &[f64]) -> Result<()> {
        let are_sound = sizes.iter().fold(true, |all, size| all & self.sound_sizes.contains(size));
        self.unchecked.take_if(|_| !are_sound).map_or(Ok(()), Check::complete)
    }

    /// For each of its own rows, the first of the sums is the distances to the group.
    pub fn measure(&mut self, source: Points<'_>, group: &Group) -> Result<&[Sums]> {
        bytemuck::fill_zeroes(&mut self.sums);
        let (first_sum, mut of_group) = (self.formula.first_sum, Sums::default());
        let mut sizes = [0.0; TOGETHER];
        for stretch in parallel::ranges(self.columns, STRETCH) {
            let gathered = &mut self.gathered[..stretch.len()];
            gather(source, group, stretch.start, gathered);
            if self.unchecked.is_some() {
                add_sizes(&mut sizes, gathered);
            }
            let values = self.widened.get(stretch.start..).unwrap_or_default();
            let own = Strided { values, stride: self.columns };
            if let Some(lengths) = self.box_lengths.get(stretch) {
                add_across_in_box(self.norm, &mut self.sums, (gathered, lengths), own);
                continue;
            }
            (first_sum.unwrap_or(self.formula).add_across)(&mut self.sums, gathered, own);
            if let Some(first_sum) = first_sum {
                (first_sum.add_alongside)(&mut of_group, gathered, gathered);
            }
        }
        for (sums, &own) in self.sums.iter_mut().zip(&self.own_sums) {
            (sums[1], sums[2]) = (of_group[0], [own; TOGETHER]);
        }
        if self.unchecked.is_some() {
            self.check_unless_sound(&sizes)?;
        }
        (self.formula.conclude)(&mut self.sums);
        Ok(&self.sums)
    }
}

fn add_sizes(sizes: &mut Column, columns: &[Column]) {
    vectorised(
        #[inline(always)]
        |_| {
            let mut held = *sizes;
            for column in columns {
                (0..TOGETHER).for_each(|at| held[at] += column[at].abs());
            }
            *sizes = held;
        },
    );
}

/// A metric that goes with a box has its norm's own sum.
fn add_across_in_box(
    norm: Norm,
    all: &mut [Sums],
    (columns, lengths): (&[Column], &[f64]),
    rows: Strided<'_>,
) {
    with_norm!(norm, add => {
        for ([sums, ..], row) in all.iter_mut().zip(rows.values.chunks(rows.stride)) {
            let mut held = *sums;
            for ((column, &value), &length) in columns.iter().zip(row).zip(lengths) {
                for at in 0..TOGETHER {
                    held[at] = add(held[at], shorter_way(column[at], value, length));
                }
            }
            *sums = held;
        }
    });
}
