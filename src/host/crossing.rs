//! Measures every pair of some rows and a group of other rows, in f64.

use super::aligned::Aligned;
use super::far_rows::FarRows;
use super::gather::{Group, STRETCH, gather, group_after, group_from};
use super::norms::with_norm;
use super::summing::{Others, Summing};
use crate::model::{
    Check, Column, Formula, Norm, Points, Result, Search, Strided, Sums, TOGETHER, shorter_way,
    vectorised,
};
use crate::system::parallel;

/// Some rows in f64, to be measured against one group of the others after another.
pub(super) struct Crossing<'a> {
    formula: &'static Formula,
    norm: Norm,
    box_lengths: &'a [f64],
    others: Points<'a>,
    far: Option<FarRows<'a>>,
    /// It measures the first of its own rows while it gathers a group for the rest.
    summing: Option<Summing<'a>>,
    widened: Vec<f64>,
    /// Each row's sum with itself, if the formula has such a thing and `summing` does not make it.
    own_sums: Vec<f64>,
    gathered: Aligned<Column>,
    sums: Aligned<Sums>,
    /// The check that the rows have not had yet.
    unchecked: Option<&'a dyn Check>,
    /// A row passes it if the sum of its magnitudes lies between these.
    sound_sizes: [f64; 2],
}

impl<'a> Crossing<'a> {
    pub fn new(
        search: &Search<'a>,
        (source, rows): (Points<'_>, impl ExactSizeIterator<Item = usize> + Clone),
        others: Points<'a>,
    ) -> Result<Self> {
        let (definition, columns) = (search.space.metric.definition(), source.columns());
        let (formula, count) = (&definition.formula, rows.len());
        let mut widened = vec![0.0; count * columns];
        for (row, to) in rows.clone().zip(widened.chunks_exact_mut(columns)) {
            source.widen_row(row, to);
        }
        let summing = Summing::new(search.space.metric, others);
        let summing = summing.filter(|_| count > 0 && !search.wraps());
        let gathers = count > 1 || summing.is_none();
        let mut gathered = Aligned::zeroed(if gathers { columns.min(STRETCH) } else { 0 });
        let mut own_sums = Vec::new();
        if let Some(first_sum) = formula.first_sum.filter(|_| gathers) {
            for group in (0..count).step_by(TOGETHER).map(|at| group_from(rows.clone().skip(at))) {
                let mut sums = Sums::default();
                for stretch in parallel::ranges(columns, STRETCH) {
                    let gathered = &mut gathered[..stretch.len()];
                    gather(source, &group, stretch.start, gathered);
                    (first_sum.add_alongside)(&mut sums, gathered, gathered);
                }
                own_sums.extend(sums[0]);
            }
        }
        let mut crossing = Self {
            formula,
            norm: search.space.norm(),
            box_lengths: search.box_lengths,
            others,
            far: FarRows::new(others),
            summing,
            widened,
            own_sums,
            gathered,
            sums: Aligned::zeroed(count),
            unchecked: search.unchecked,
            sound_sizes: if definition.objection.is_some() {
                [1e-60, 1e60]
            } else {
                [0.0, f64::MAX]
            },
        };
        // The distances of the first row vouch for it too, if `summing` could take it.
        let is_vouched = crossing.summing.is_some() && Summing::serves(search.space.metric, source);
        for nth in usize::from(is_vouched)..if search.unchecked.is_some() { count } else { 0 } {
            let (whole, rest) = crossing.widened[nth * columns..][..columns].as_chunks();
            let mut sizes = [0.0; TOGETHER];
            add_sizes(&mut sizes, whole);
            let size = sizes.iter().chain(rest).map(|value| value.abs()).sum();
            crossing.check_unless_between(&[size; TOGETHER], crossing.sound_sizes)?;
        }
        Ok(crossing)
    }

    #[inline]
    fn check_unless_between(&mut self, values: &Column, [least, most]: [f64; 2]) -> Result<()> {
        let are_sound =
            || values.iter().fold(true, |all, &own| all & (own >= least) & (own <= most));
        self.unchecked.take_if(|_| !are_sound()).map_or(Ok(()), Check::complete)
    }

    /// For each of its own rows, the first of the sums is the distances to the group.
    pub fn measure(&mut self, group: &Group) -> Result<&[Sums]> {
        bytemuck::fill_zeroes(&mut self.sums);
        let (first_sum, columns) = (self.formula.first_sum, self.others.columns());
        let (mut of_group, mut sizes) = (Sums::default(), [0.0; TOGETHER]);
        let (first, rest) = self.sums.split_at_mut(self.summing.is_some().into());
        for stretch in parallel::ranges(columns, STRETCH) {
            if let Some(far) = self.far {
                far.expect_after([group, &group_after(group)], &stretch);
            }
            let values = self.widened.get(stretch.start..).unwrap_or_default();
            let gathered = self.gathered.get_mut(..stretch.len()).unwrap_or_default();
            if let Some(summing) = &mut self.summing {
                if rest.is_empty() {
                    summing.add(&mut first[0], group, stretch, Others::Row(values));
                    continue;
                }
                summing.add(
                    &mut first[0],
                    group,
                    stretch.clone(),
                    Others::RowAndStore(values, gathered),
                );
            } else {
                gather(self.others, group, stretch.start, gathered);
                if self.unchecked.is_some() {
                    add_sizes(&mut sizes, gathered);
                }
                if let Some(first_sum) = first_sum {
                    (first_sum.add_alongside)(&mut of_group, gathered, gathered);
                }
            }
            let own = Strided { values: &values[first.len() * columns..], stride: columns };
            match self.box_lengths.get(stretch) {
                Some(lengths) => add_across_in_box(self.norm, rest, (gathered, lengths), own),
                None => (first_sum.unwrap_or(self.formula).add_across)(rest, gathered, own),
            }
        }
        let of_group = first.first().map_or(&of_group[0], |sums| &sums[1]);
        for (sums, &own) in rest.iter_mut().zip(self.own_sums.iter().skip(first.len())) {
            (sums[1], sums[2]) = (*of_group, [own; TOGETHER]);
        }
        (self.formula.conclude)(&mut self.sums);
        match self.summing {
            Some(_) => self.check_unless_between(&{ self.sums[0][0] }, [f64::MIN, f64::MAX]),
            None => self.check_unless_between(&sizes, self.sound_sizes),
        }?;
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
