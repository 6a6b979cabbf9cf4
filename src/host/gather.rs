//! Turns rows of any type into f64 columns, which is how the host measures them side by side.

use std::ops::Range;

use ndarray::{ArrayView2, Axis, s};

use super::floats::Floats;
use super::simd::{Lanes, Narrow, in_lanes};
use crate::model::{Column, Element, Instructions, Points, TOGETHER, View};

/// The columns that are gathered at a time, so that they stay in the first cache.
pub(super) const STRETCH: usize = 64;

/// The rows of a group. A short group repeats its last.
pub(super) type Group = [usize; TOGETHER];

/// The group that starts with the first of these rows, of which there must be one.
#[inline]
pub(super) fn group_from(rows: impl IntoIterator<Item = usize>) -> Group {
    let (mut rows, mut last) = (rows.into_iter(), 0);
    std::array::from_fn(|_| {
        last = rows.next().unwrap_or(last);
        last
    })
}

/// The rows that follow a group's last, whether or not there are so many.
#[inline]
pub(super) fn group_after(group: &Group) -> Group {
    std::array::from_fn(|lane| group[TOGETHER - 1] + 1 + lane)
}

/// Room for a stretch of each row of a group, in f32.
pub(super) const FLOATS: usize = STRETCH * TOGETHER;

/// Fills `to`, which is at most a stretch, with the group's columns from `first` on.
pub(super) fn gather(rows: Points<'_>, group: &Group, first: usize, to: &mut [Column]) {
    let stretch = first..first + to.len();
    match rows.0 {
        _ if !FloatRows::needs_room(rows) => {
            FloatRows::new(rows, group, stretch, &mut []).store(to);
        }
        _ if FloatRows::can_hold(rows) => {
            FloatRows::new(rows, group, stretch, &mut [0.0; FLOATS]).store(to);
        }
        View::F32(view) => fill_lanes(view, group, first, to),
        View::F64(view) => fill_lanes(view, group, first, to),
        View::F16(view) => fill_lanes(view, group, first, to),
        View::U8(view) => fill_lanes(view, group, first, to),
        View::I8(view) => fill_lanes(view, group, first, to),
    }
}

fn fill_lanes<T: Element>(view: ArrayView2<'_, T>, group: &Group, first: usize, to: &mut [Column]) {
    let all = view.to_slice();
    for (lane, &row) in group.iter().enumerate() {
        let fill = |(column, &value): (&mut Column, &T)| column[lane] = value.into();
        match all {
            Some(all) => to.iter_mut().zip(&all[row * view.ncols() + first..]).for_each(fill),
            None => to.iter_mut().zip(view.slice(s![row, first..])).for_each(fill),
        }
    }
}

/// A stretch of each row of a group, in f32.
pub(super) struct FloatRows<'a> {
    values: &'a [f32],
    starts: [usize; TOGETHER],
    pub length: usize,
}

impl<'a> FloatRows<'a> {
    /// Whether f32 holds the values exactly, and each row has no gaps.
    #[inline]
    pub fn can_hold(rows: Points<'_>) -> bool {
        let stride = match rows.0 {
            View::F32(view) => view.stride_of(Axis(1)),
            View::F64(_) => return false,
            View::F16(view) => view.stride_of(Axis(1)),
            View::U8(view) => view.stride_of(Axis(1)),
            View::I8(view) => view.stride_of(Axis(1)),
        };
        stride == 1
    }

    #[inline]
    pub fn needs_room(rows: Points<'_>) -> bool {
        !matches!(rows.0, View::F32(view) if view.is_standard_layout())
    }

    /// For rows that it can hold.
    #[inline]
    pub fn new(
        rows: Points<'a>,
        group: &Group,
        stretch: Range<usize>,
        room: &'a mut [f32],
    ) -> Self {
        let length = stretch.len();
        match rows.0 {
            View::F32(view) => match view.to_slice() {
                Some(values) => {
                    let starts = group.map(|row| row * view.ncols() + stretch.start);
                    return Self { values, starts, length };
                }
                None => convert(view, group, stretch, room),
            },
            View::F16(view) => convert(view, group, stretch, room),
            View::U8(view) => convert(view, group, stretch, room),
            View::I8(view) => convert(view, group, stretch, room),
            View::F64(_) => unreachable!("f32 cannot hold it"),
        }
        Self { values: room, starts: std::array::from_fn(|lane| lane * STRETCH), length }
    }

    fn store(&self, to: &mut [Column]) {
        in_lanes!(Instructions::best(), lanes => {
            self.each_column(lanes, #[inline(always)] |at, column| to[at] = *column);
        });
    }

    /// Gives `take` each column in f64, with its place in the stretch.
    #[inline(always)]
    pub fn each_column<L: Lanes>(&self, lanes: L, mut take: impl FnMut(usize, &Column)) {
        self.each_in_f32(
            lanes,
            #[inline(always)]
            |at, floats| take(at, &widened(lanes, floats)),
        );
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    pub fn each_in_f32<L: Lanes>(&self, lanes: L, mut take: impl FnMut(usize, &Floats)) {
        let (fours, mut rows) = (self.length / 4, [&[][..]; TOGETHER]);
        for lane in 0..TOGETHER {
            rows[lane] = &self.values[self.starts[lane]..].as_chunks::<4>().0[..fours];
        }
        for at in 0..fours {
            let mut columns = [Floats::default(); 4];
            for vector in 0..TOGETHER / L::COUNT {
                let mut values = [&[0.0; 4]; TOGETHER];
                for lane in 0..L::COUNT {
                    values[lane] = &rows[vector * L::COUNT + lane][at];
                }
                let turned = lanes.transpose(&values);
                for nth in 0..4 {
                    columns[nth].set_vector(lanes, vector, turned[nth]);
                }
            }
            for nth in 0..4 {
                take(4 * at + nth, &columns[nth]);
            }
        }
        for at in 4 * fours..self.length {
            let mut floats = Floats::default();
            for lane in 0..TOGETHER {
                floats.0[lane] = self.values[self.starts[lane] + at];
            }
            take(at, &floats);
        }
    }
}

#[inline(always)]
pub(super) fn widened<L: Lanes>(lanes: L, floats: &Floats) -> Column {
    let mut column = [0.0; TOGETHER];
    for nth in 0..TOGETHER / L::COUNT {
        lanes.widen(floats.vector(lanes, nth), &mut column[nth * L::COUNT..][..L::COUNT]);
    }
    column
}

fn convert<T: Narrow>(
    view: ArrayView2<'_, T>,
    group: &Group,
    stretch: Range<usize>,
    room: &mut [f32],
) {
    let (all, width, length) = (view.to_slice(), view.ncols(), stretch.len().min(STRETCH));
    in_lanes!(Instructions::best(), lanes => {
        let padded = length.next_multiple_of(TOGETHER);
        for (&row, to) in group.iter().zip(room.as_chunks_mut::<STRETCH>().0) {
            let values = match all {
                Some(all) => &all[row * width + stretch.start..],
                None => &view.index_axis_move(Axis(0), row).to_slice().unwrap_or_default()[stretch.start..],
            };
            // What follows a row does no harm, and fills the last vector.
            let (whole, rest) = values[..padded.min(values.len())].as_chunks::<TOGETHER>();
            for (values, to) in whole.iter().zip(to.as_chunks_mut::<TOGETHER>().0) {
                convert_group(lanes, values, to);
            }
            to[whole.len() * TOGETHER..].iter_mut().zip(rest).for_each(|(to, &value)| *to = value.widened() as f32);
        }
    });
}

#[inline(always)]
fn convert_group<L: Lanes, T: Narrow>(lanes: L, values: &[T; TOGETHER], to: &mut [f32; TOGETHER]) {
    for first in (0..TOGETHER).step_by(L::COUNT) {
        lanes.store(T::floats(lanes, &values[first..]), bytemuck::cast_slice_mut(&mut to[first..]));
    }
}
