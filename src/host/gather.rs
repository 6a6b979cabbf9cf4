//! Turns rows of any type into f64 columns, which is how the host measures them side by side.

use half::f16;
use ndarray::{ArrayView2, Axis, s};

use super::simd::{Lanes, with_lanes};
use crate::model::{
    Column, Element, Instructions, Points, TOGETHER, View, half_to_float, vectorised,
};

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

/// Fills `to` with the group's columns from `first` on.
pub(super) fn gather(rows: Points<'_>, group: &Group, first: usize, to: &mut [Column]) {
    let source = Source { group, first, width: rows.columns() };
    match rows.0 {
        View::F32(view) => match view.to_slice() {
            Some(all) => transpose(all, source, to),
            None => convert(view, source, to, each_to_float),
        },
        View::F16(view) => convert(view, source, to, halves_to_floats),
        View::U8(view) => convert(view, source, to, each_to_float),
        View::I8(view) => convert(view, source, to, each_to_float),
        View::F64(view) => {
            for (lane, &row) in group.iter().enumerate() {
                match view.to_slice() {
                    Some(all) => fill_lane(to, lane, &all[row * source.width + first..]),
                    None => fill_lane(to, lane, view.slice(s![row, first..])),
                }
            }
        }
    }
}

/// Where a group's values start, among rows of this width.
#[derive(Clone, Copy)]
struct Source<'a> {
    group: &'a Group,
    first: usize,
    width: usize,
}

#[inline(always)]
fn fill_lane<'a, T: Element>(
    to: &mut [Column],
    lane: usize,
    values: impl IntoIterator<Item = &'a T>,
) {
    for (column, &value) in to.iter_mut().zip(values) {
        column[lane] = value.into();
    }
}

/// For the types that f32 holds exactly.
fn convert<T: Element>(
    view: ArrayView2<'_, T>,
    Source { group, first, width }: Source<'_>,
    to: &mut [Column],
    to_floats: fn(&Stretches<'_, T>, &mut [f32]),
) {
    if view.stride_of(Axis(1)) != 1 {
        return (0..TOGETHER)
            .for_each(|lane| fill_lane(to, lane, view.slice(s![group[lane], first..])));
    }
    let rows = group.map(|row| match view.to_slice() {
        Some(all) => &all[row * width..],
        None => view.index_axis_move(Axis(0), row).to_slice().unwrap_or_default(),
    });
    let (mut floats, in_order) = ([0.0; STRETCH * TOGETHER], group_from(0..TOGETHER));
    for (nth, to) in to.chunks_mut(STRETCH).enumerate() {
        to_floats(&rows.map(|row| &row[first + nth * STRETCH..][..to.len()]), &mut floats);
        transpose(&floats, Source { group: &in_order, first: 0, width: to.len() }, to);
    }
}

/// Equally many values of each row of a group.
type Stretches<'a, T> = [&'a [T]; TOGETHER];

/// Writes them one row after another.
fn each_to_float<T: Copy + Into<f32>>(rows: &Stretches<'_, T>, to: &mut [f32]) {
    vectorised(
        #[inline(always)]
        |_| {
            for (row, floats) in rows.iter().zip(to.chunks_exact_mut(rows[0].len())) {
                for (float, &value) in floats.iter_mut().zip(*row) {
                    *float = value.into();
                }
            }
        },
    );
}

fn halves_to_floats(rows: &Stretches<'_, f16>, to: &mut [f32]) {
    with_lanes!(Instructions::best(), Best => {
        let lanes = Best::new().expect("the best instructions are present");
        lanes.run(#[inline(always)] || {
            for (row, floats) in rows.iter().zip(to.chunks_exact_mut(rows[0].len())) {
                let whole = row.len() - row.len() % Best::COUNT;
                for at in (0..whole).step_by(Best::COUNT) {
                    lanes.store(lanes.load_halves(&row[at..]), bytemuck::cast_slice_mut(&mut floats[at..]));
                }
                for at in whole..row.len() {
                    floats[at] = half_to_float(row[at]);
                }
            }
        });
    });
}

fn transpose(all: &[f32], source: Source<'_>, to: &mut [Column]) {
    with_lanes!(Instructions::best(), Best => {
        let lanes = Best::new().expect("the best instructions are present");
        lanes.run(#[inline(always)] || transpose_with(lanes, all, source, to));
    });
}

#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn transpose_with<L: Lanes>(lanes: L, all: &[f32], source: Source<'_>, to: &mut [Column]) {
    let (fours, rest) = to.as_chunks_mut::<4>();
    let start = |lane: usize| source.group[lane] * source.width + source.first;
    for first in (0..TOGETHER).step_by(L::COUNT) {
        let mut rows = [&[][..]; TOGETHER];
        for lane in 0..L::COUNT {
            rows[lane] = all[start(first + lane)..][..4 * fours.len()].as_chunks::<4>().0;
        }
        for (at, four) in fours.iter_mut().enumerate() {
            let mut values = [&[0.0; 4]; TOGETHER];
            for lane in 0..L::COUNT {
                values[lane] = &rows[lane][at];
            }
            let columns = lanes.transpose(&values);
            for nth in 0..4 {
                lanes.widen(columns[nth], &mut four[nth][first..first + L::COUNT]);
            }
        }
    }
    for (at, column) in (4 * fours.len()..).zip(rest) {
        for lane in 0..TOGETHER {
            column[lane] = all[start(lane) + at].into();
        }
    }
}
