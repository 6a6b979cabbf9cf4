//! A set of queries in f32, taken from a centre that lies among them.

use super::bound::{Bound, Terms};
use super::reader::PANEL_COLUMNS;
use crate::host::aligned::Aligned;
use crate::host::all_pairs::set_bits;
use crate::host::far_rows::FarRows;
use crate::host::floats::{Floats, flat, flat_mut};
use crate::host::gather::{FLOATS, FloatRows, STRETCH, gather, group_after, group_from};
use crate::host::simd::{Lanes, in_lanes, with_lanes};
use crate::host::task::Task;
use crate::model::{Column, Instructions, Role, TOGETHER, vectorised};
use crate::plan::HostPlan;
use crate::system::parallel;

/// The queries whose mean is the centre.
const SAMPLE: usize = 8;

/// What all the sets of a chunk, and the points that they meet, have in common.
pub(super) struct Framing<'a> {
    pub task: &'a Task<'a>,
    pub instructions: Instructions,
    pub bound: Bound,
    pub far: Option<FarRows<'a>>,
    /// It is padded with zeros.
    pub centre: Aligned<Floats>,
}

#[derive(Default)]
pub(super) struct Queries {
    /// Those that have a bound.
    pub rows: Vec<u32>,
    /// Row after row if they are few, and otherwise the columns of group after group.
    pub values: Aligned<Floats>,
    pub terms: Aligned<Terms>,
    columns: usize,
    /// Whether the columns are kept as the caller gave them too, where f32 holds those.
    pub keeps_originals: bool,
    originals: Aligned<Floats>,
    widened: Aligned<Column>,
    room: Vec<f32>,
}

impl<'a> Framing<'a> {
    pub fn new(task: &'a Task<'a>, rows: &[u32], instructions: Instructions) -> Self {
        let space = task.search.space;
        let lanes = with_lanes!(instructions, Own => Own::COUNT);
        let bound = Bound::new(space, space.columns.min(PANEL_COLUMNS + space.columns / lanes));
        let mut centre = Aligned::zeroed(space.columns.div_ceil(TOGETHER));
        if bound.allows_centre() {
            let (count, mut widened) = (rows.len().min(SAMPLE), vec![0.0; space.columns]);
            let (share, middles) = (1.0 / count as f32, flat_mut(&mut centre));
            for nth in 0..count {
                task.queries.widen_row(rows[nth * rows.len() / count] as usize, &mut widened);
                vectorised(
                    #[inline(always)]
                    |_| {
                        middles
                            .iter_mut()
                            .zip(&widened)
                            .for_each(|(to, &own)| *to += share * own as f32)
                    },
                );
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

    /// Whether there is only one, which is the centre itself, so that all its products are zero.
    pub fn is_centre(&self) -> bool {
        self.rows.len() == 1
            && flat(&self.values).iter().fold(true, |all, &value| all & (value == 0.0))
    }

    /// The weight and the offset of one of them.
    pub fn terms_of(&self, nth: usize) -> [f32; 2] {
        let Terms { weights, offsets } = &self.terms[nth / TOGETHER];
        [weights.0[nth % TOGETHER], offsets.0[nth % TOGETHER]]
    }

    pub fn originals(&self, group: usize) -> Option<&[Floats]> {
        self.originals.get(group * self.columns..(group + 1) * self.columns)
    }

    /// Takes up these rows, and gives back those that have no bound.
    pub fn frame(&mut self, framing: &Framing<'_>, rows: &[u32]) -> Vec<u32> {
        let mut suspects = Vec::new();
        rows.clone_into(&mut self.rows);
        self.columns = framing.task.queries.columns();
        loop {
            let known = suspects.len();
            self.terms.room_for(self.rows.len().div_ceil(TOGETHER));
            for first in (0..self.rows.len()).step_by(TOGETHER) {
                let (own, squares) = (first..self.rows.len(), self.frame_group(framing, first));
                let lanes = set_bits(framing.bound.suspects(&squares));
                suspects.extend(lanes.filter_map(|lane| self.rows[own.clone()].get(lane)));
                self.terms[first / TOGETHER] = vectorised(
                    #[inline(always)]
                    |_| framing.bound.terms(Role::Queries, &squares),
                );
            }
            if suspects.len() == known {
                return suspects;
            }
            self.rows.retain(|row| !suspects.contains(row));
        }
    }

    /// Gives the sums of squares of the group that starts with this query.
    fn frame_group(&mut self, framing: &Framing<'_>, first: usize) -> Floats {
        if !self.are_few() {
            return self.frame_columns(framing, first);
        }
        vectorised(
            #[inline(always)]
            |_| self.frame_rows(framing),
        )
    }

    #[inline(always)]
    fn frame_rows(&mut self, Framing { task, centre, .. }: &Framing<'_>) -> Floats {
        let mut squares = Floats::default();
        self.values.room_for(self.rows.len() * centre.len());
        let widened = self.widened.room_for(centre.len());
        widened[centre.len() - 1] = [0.0; TOGETHER];
        let rows = self.rows.iter().zip(self.values.chunks_exact_mut(centre.len()));
        for ((&row, framed), square) in rows.zip(&mut squares.0) {
            task.queries.widen_row(row as usize, widened.as_flattened_mut());
            let mut sums = Floats::default();
            for ((values, middles), to) in widened.iter().zip(centre.iter()).zip(framed) {
                *to = frame_and_square(values, middles, &mut sums);
            }
            *square = sums.0.iter().sum();
        }
        squares
    }

    fn frame_columns(&mut self, framing: &Framing<'_>, first: usize) -> Floats {
        let (Framing { task, far, instructions, .. }, columns) = (framing, self.columns);
        let group = group_from(self.rows[first..].iter().map(|&row| row as usize));
        let (start, length) =
            (first / TOGETHER * columns, self.rows.len().div_ceil(TOGETHER) * columns);
        let (is_narrow, mut squares) = (FloatRows::can_hold(task.queries), Floats::default());
        self.values.room_for(length);
        self.originals.room_for(if is_narrow && self.keeps_originals { length } else { 0 });
        self.room
            .resize(if is_narrow && FloatRows::needs_room(task.queries) { FLOATS } else { 0 }, 0.0);

        for stretch in parallel::ranges(columns, STRETCH) {
            far.inspect(|far| far.expect_after([&group, &group_after(&group)], &stretch));
            let place = start + stretch.start..start + stretch.end;
            let (framed, centre) =
                (&mut self.values[place.clone()], &flat(&framing.centre)[stretch.clone()]);
            let sums = if is_narrow {
                let rows = FloatRows::new(task.queries, &group, stretch, &mut self.room);
                let originals = self.originals.get_mut(place).unwrap_or_default();
                in_lanes!(*instructions, lanes => frame_floats(lanes, &rows, centre, [framed, originals]))
            } else {
                let widened = self.widened.room_for(stretch.len());
                gather(task.queries, &group, stretch.start, widened);
                frame_widened(widened, centre, framed)
            };
            (0..TOGETHER).for_each(|lane| squares.0[lane] += sums.0[lane]);
        }
        squares
    }
}

/// Gives the sums of squares.
#[inline(always)]
fn frame_floats<L: Lanes>(
    lanes: L,
    rows: &FloatRows<'_>,
    centre: &[f32],
    [framed, originals]: [&mut [Floats]; 2],
) -> Floats {
    // Two sums take turns, so that neither waits for its last product.
    let mut sums = [Floats::default(); 2];
    rows.each_in_f32(
        lanes,
        #[inline(always)]
        |at, column| {
            originals.get_mut(at).into_iter().for_each(|to| *to = *column);
            for nth in 0..TOGETHER / L::COUNT {
                let own =
                    lanes.subtract(column.vector(lanes, nth), lanes.splat(centre[at].to_bits()));
                framed[at].set_vector(lanes, nth, own);
                let sum = lanes.multiply_add(own, own, sums[0].vector(lanes, nth));
                sums[0].set_vector(lanes, nth, sum);
            }
            sums = [sums[1], sums[0]];
        },
    );
    Floats(std::array::from_fn(|lane| sums[0].0[lane] + sums[1].0[lane]))
}

fn frame_widened(widened: &[Column], centre: &[f32], framed: &mut [Floats]) -> Floats {
    vectorised(
        #[inline(always)]
        |_| {
            let mut sums = Floats::default();
            for ((values, &middle), to) in widened.iter().zip(centre).zip(framed) {
                *to = frame_and_square(values, &Floats([middle; TOGETHER]), &mut sums);
            }
            sums
        },
    )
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
