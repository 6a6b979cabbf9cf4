//! A set of queries in f32, taken from a centre that lies among them.

use super::bound::{Bound, Terms};
use super::floats::{Floats, flat, flat_mut};
use super::reader::PANEL_COLUMNS;
use crate::host::aligned::Aligned;
use crate::host::all_pairs::set_bits;
use crate::host::far_rows::FarRows;
use crate::host::gather::{STRETCH, gather, group_after, group_from};
use crate::host::simd::{Lanes, with_lanes};
use crate::host::task::Task;
use crate::model::{Column, Instructions, Role, TOGETHER, vectorised};
use crate::plan::HostPlan;

/// The queries whose mean is the centre.
const SAMPLE: usize = 8;

/// What all the sets of a chunk, and the points that they meet, have in common.
pub(super) struct Framing<'a> {
    pub task: &'a Task<'a>,
    pub instructions: Instructions,
    pub bound: Bound,
    pub far: Option<FarRows<'a>>,
    /// It is padded with zeros.
    pub centre: Vec<Floats>,
}

#[derive(Default)]
pub(super) struct Queries {
    /// Those that have a bound.
    pub rows: Vec<u32>,
    /// Row after row if they are few, and otherwise the columns of group after group.
    pub values: Vec<Floats>,
    pub terms: Vec<Terms>,
    columns: usize,
    /// Whether `widened` keeps the columns of all the groups, as the caller gave them.
    pub keeps_originals: bool,
    widened: Aligned<Column>,
}

impl<'a> Framing<'a> {
    pub fn new(task: &'a Task<'a>, rows: &[u32], instructions: Instructions) -> Self {
        let space = task.search.space;
        let lanes = with_lanes!(instructions, Own => Own::COUNT);
        let bound = Bound::new(space, space.columns.min(PANEL_COLUMNS + space.columns / lanes));
        let mut centre = vec![Floats::default(); space.columns.div_ceil(TOGETHER)];
        if bound.allows_centre() {
            let (count, mut widened) = (rows.len().min(SAMPLE), vec![0.0; space.columns]);
            for nth in 0..count {
                task.queries.widen_row(rows[nth * rows.len() / count] as usize, &mut widened);
                let share = 1.0 / count as f32;
                for (middle, &value) in flat_mut(&mut centre).iter_mut().zip(&widened) {
                    *middle += share * value as f32;
                }
            }
        }
        Self { task, instructions, bound, far: FarRows::new(task.queries), centre }
    }
}

impl Queries {
    /// Whether they are so few that each is multiplied along the points' rows.
    pub fn are_few(&self) -> bool {
        HostPlan::has_few_queries(self.rows.len(), self.columns)
    }

    /// The weight and the offset of one of them.
    pub fn terms_of(&self, nth: usize) -> [f32; 2] {
        let Terms { weights, offsets } = &self.terms[nth / TOGETHER];
        [weights.0[nth % TOGETHER], offsets.0[nth % TOGETHER]]
    }

    pub fn originals(&self, group: usize) -> &[Column] {
        &self.widened[group * self.columns..][..self.columns]
    }

    /// Takes up these rows, and gives back those that have no bound.
    pub fn frame(&mut self, framing: &Framing<'_>, rows: &[u32]) -> Vec<u32> {
        let mut suspects = Vec::new();
        rows.clone_into(&mut self.rows);
        self.columns = framing.task.queries.columns();
        loop {
            let known = suspects.len();
            self.terms.clear();
            for first in (0..self.rows.len()).step_by(TOGETHER) {
                let (own, squares) = (first..self.rows.len(), self.frame_group(framing, first));
                let lanes = set_bits(framing.bound.suspects(&squares));
                suspects.extend(lanes.filter_map(|lane| self.rows[own.clone()].get(lane)));
                self.terms.push(vectorised(
                    #[inline(always)]
                    |_| framing.bound.terms(Role::Queries, &squares),
                ));
            }
            if suspects.len() == known {
                return suspects;
            }
            self.rows.retain(|row| !suspects.contains(row));
        }
    }

    /// Gives the sums of squares of the group that starts with this query.
    fn frame_group(&mut self, framing: &Framing<'_>, first: usize) -> Floats {
        vectorised(
            #[inline(always)]
            |_| match self.are_few() {
                true => self.frame_rows(framing),
                false => self.frame_columns(framing, first),
            },
        )
    }

    #[inline(always)]
    fn frame_rows(&mut self, Framing { task, centre, .. }: &Framing<'_>) -> Floats {
        let mut squares = Floats::default();
        self.values.resize(self.rows.len() * centre.len(), Floats::default());
        let widened = self.widened.room_for(centre.len());
        widened[centre.len() - 1] = [0.0; TOGETHER];
        let rows = self.rows.iter().zip(self.values.chunks_exact_mut(centre.len()));
        for ((&row, framed), square) in rows.zip(&mut squares.0) {
            task.queries.widen_row(row as usize, widened.as_flattened_mut());
            let mut sums = Floats::default();
            for ((values, middles), to) in widened.iter().zip(centre).zip(framed) {
                *to = frame_and_square(values, middles, &mut sums);
            }
            *square = sums.0.iter().sum();
        }
        squares
    }

    #[inline(always)]
    fn frame_columns(
        &mut self,
        Framing { task, centre, far, .. }: &Framing<'_>,
        first: usize,
    ) -> Floats {
        let (columns, mut squares) = (task.queries.columns(), Floats::default());
        let group = group_from(self.rows[first..].iter().map(|&row| row as usize));
        self.values.resize(self.rows.len().div_ceil(TOGETHER) * columns, Floats::default());
        let (start, keeps) = (first / TOGETHER * columns, self.keeps_originals);
        let room =
            self.widened.room_for(if keeps { self.values.len() } else { columns.min(STRETCH) });
        let framed = self.values[start..][..columns].chunks_mut(STRETCH);
        for (nth, (framed, centre)) in framed.zip(flat(centre).chunks(STRETCH)).enumerate() {
            let stretch = nth * STRETCH..nth * STRETCH + framed.len();
            let place = if keeps { start + stretch.start } else { 0 };
            let (widened, mut sums) = (&mut room[place..][..framed.len()], Floats::default());
            far.inspect(|far| far.expect_after([&group, &group_after(&group)], &stretch));
            gather(task.queries, &group, stretch.start, widened);
            for ((values, &middle), to) in widened.iter().zip(centre).zip(framed) {
                *to = frame_and_square(values, &Floats([middle; TOGETHER]), &mut sums);
            }
            (0..TOGETHER).for_each(|lane| squares.0[lane] += sums.0[lane]);
        }
        squares
    }
}

#[inline(always)]
fn frame_and_square(values: &Column, middles: &Floats, sums: &mut Floats) -> Floats {
    let mut framed = Floats::default();
    for (lane, value) in values.iter().enumerate() {
        framed.0[lane] = (value - f64::from(middles.0[lane])) as f32;
        sums.0[lane] += framed.0[lane] * framed.0[lane];
    }
    framed
}
