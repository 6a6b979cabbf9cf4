//! Reads a group of points along their rows, in their own type, and frames them in f32 on the way.

use std::ops::Range;

use half::f16;

use super::floats::Floats;
use crate::host::simd::{Lanes, in_lanes};
use crate::model::{Element, Instructions, Points, TOGETHER, View, prefetch_past};

/// The points that are framed at a time.
pub(super) const BLOCK: usize = 3 * TOGETHER;

/// The columns of a panel, which are summed from zero.
pub(super) const PANEL_COLUMNS: usize = 128;
const PANEL_UNITS: usize = PANEL_COLUMNS / TOGETHER;

/// Some columns of a framed point. The padding spreads the rows over the sets of the cache.
pub(super) type PanelRow = [Floats; PANEL_UNITS + 1];
pub(super) type Panel = [PanelRow; BLOCK];

/// The rows that are read side by side, so that their sums do not wait for each other.
const ROWS: usize = 4;

/// How far ahead of a row the memory is asked for.
const BYTES_AHEAD: usize = 4096;

/// What becomes of the framed values.
pub(super) enum Use<'a> {
    /// They are stored from this row of the panels on.
    Keep(&'a mut [Panel], usize),
    /// They are multiplied with a framed query, for these products.
    Multiply(&'a [Floats], &'a mut Floats),
}

pub(super) struct Reader<'a> {
    points: Points<'a>,
    instructions: Instructions,
    /// It is padded with zeros.
    centre: &'a [Floats],
    /// Some rows of points that do not lie row after row.
    copy: (Range<usize>, Vec<u64>),
}

/// Rows of `columns` values each, and whatever follows them.
#[derive(Clone, Copy)]
struct Source<'a, T> {
    values: &'a [T],
    count: usize,
    columns: usize,
    centre: &'a [Floats],
}

trait Framed: Element {
    /// A vector of the values less the centre, rounded to f32 once.
    fn framed<L: Lanes>(lanes: L, values: &[Self], centre: L::Vector) -> L::Vector;
}

impl Framed for f32 {
    #[inline(always)]
    fn framed<L: Lanes>(lanes: L, values: &[Self], centre: L::Vector) -> L::Vector {
        lanes.subtract(lanes.load(bytemuck::cast_slice(values)), centre)
    }
}

impl Framed for f16 {
    #[inline(always)]
    fn framed<L: Lanes>(lanes: L, values: &[Self], centre: L::Vector) -> L::Vector {
        lanes.subtract(lanes.load_halves(values), centre)
    }
}

macro_rules! framed_through {
    ($($type:ty: $wider:ty),*) => {$(
        impl Framed for $type {
            #[inline(always)]
            fn framed<L: Lanes>(_: L, values: &[Self], mut centre: L::Vector) -> L::Vector {
                let floats: &mut [f32] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut centre));
                for (float, &value) in floats.iter_mut().zip(&values[..L::COUNT]) {
                    *float = (<$wider>::from(value) - <$wider>::from(*float)) as f32;
                }
                centre
            }
        }
    )*};
}
framed_through!(f64: f64, u8: f32, i8: f32);

impl<'a> Reader<'a> {
    pub fn new(points: Points<'a>, centre: &'a [Floats], instructions: Instructions) -> Self {
        Self { points, instructions, centre, copy: Default::default() }
    }

    /// Gives the sums of squares of up to a group of rows. A short group repeats its last.
    pub fn read(&mut self, rows: Range<usize>, to: Use<'_>) -> Floats {
        let (points, instructions, centre) = (self.points, self.instructions, self.centre);
        let (count, columns, row_bytes) = (rows.len(), points.columns(), points.row_bytes());
        let bytes = match points.as_bytes() {
            Some(all) => &all[rows.start * row_bytes..],
            None => self.copied(rows),
        };
        macro_rules! read {
            ($type:ty) => {{
                let values = bytemuck::cast_slice::<_, $type>(bytes);
                Source { values, count, columns, centre }.read(instructions, to)
            }};
        }
        match points.0 {
            View::F32(_) => read!(f32),
            View::F64(_) => read!(f64),
            View::F16(_) => read!(f16),
            View::U8(_) => read!(u8),
            View::I8(_) => read!(i8),
        }
    }

    fn copied(&mut self, rows: Range<usize>) -> &[u8] {
        let ((held, words), length) = (&mut self.copy, rows.len() * self.points.row_bytes());
        if *held != rows {
            words.resize(length.div_ceil(8), 0);
            let bytes = &mut bytemuck::cast_slice_mut(words)[..length];
            self.points.slice_rows(rows.clone()).copy_to(bytes);
            *held = rows;
        }
        &bytemuck::cast_slice(words)[..length]
    }
}

/// The sums of some rows, lane by lane.
struct Sums<L: Lanes> {
    squares: [L::Vector; ROWS],
    products: [L::Vector; ROWS],
}

impl<T: Framed> Source<'_, T> {
    fn read(self, instructions: Instructions, to: Use<'_>) -> Floats {
        match to {
            Use::Keep(panels, first) => in_lanes!(instructions, lanes => {
                self.read_group::<_, true>(lanes, &[], (panels, first))[0]
            }),
            Use::Multiply(query, products) => in_lanes!(instructions, lanes => {
                let [squares, own] = self.read_group::<_, false>(lanes, query, (&mut [], 0));
                *products = own;
                squares
            }),
        }
    }

    /// Gives the sums of squares, and unless it `KEEPS` the values their products with the query.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn read_group<L: Lanes, const KEEPS: bool>(
        self,
        lanes: L,
        query: &[Floats],
        (panels, first_kept): (&mut [Panel], usize),
    ) -> [Floats; 2] {
        let Self { values, count, columns, centre } = self;
        let (whole, rest, zero) = (columns / TOGETHER, columns % TOGETHER, lanes.splat(0));
        let ahead = (ROWS * columns * size_of::<T>()).max(BYTES_AHEAD);
        let mut present = [0; TOGETHER];
        for lane in 0..TOGETHER {
            present[lane] = if lane < rest { u32::MAX } else { 0 };
        }
        let query = if KEEPS { centre } else { query };
        let (mut squares, mut products) = ([zero; TOGETHER], [zero; TOGETHER]);

        for first in (0..TOGETHER).step_by(ROWS) {
            let mut sums = Sums::<L> { squares: [zero; ROWS], products: [zero; ROWS] };
            let (mut starts, mut rows) = ([0; ROWS], [&[][..]; ROWS]);
            for row in 0..ROWS {
                starts[row] = (first + row).min(count - 1) * columns;
                rows[row] = &values[starts[row]..].as_chunks::<TOGETHER>().0[..whole];
            }
            let first_kept = (first_kept + first).min(BLOCK - ROWS);
            let (middles, others) = (&centre[..whole], &query[..whole]);
            for unit in 0..whole {
                for row in 0..ROWS {
                    prefetch_past(&rows[row][unit], ahead);
                    let column = [&middles[unit], &others[unit]];
                    let framed = sums.add::<T, KEEPS>(lanes, row, &rows[row][unit], column, None);
                    if KEEPS {
                        panels[unit / PANEL_UNITS][first_kept + row][unit % PANEL_UNITS] = framed;
                    }
                }
            }
            for row in 0..if rest > 0 { ROWS } else { 0 } {
                // What follows the row is read with it, and masked.
                let (last, mut padded) = (&values[starts[row] + whole * TOGETHER..], None);
                let last = match last.first_chunk() {
                    Some(last) => last,
                    None => padded.insert(with_zeros(last)),
                };
                prefetch_past(last, ahead);
                let column = [&centre[whole], &query[whole]];
                let framed = sums.add::<T, KEEPS>(lanes, row, last, column, Some(&present));
                if KEEPS {
                    panels[whole / PANEL_UNITS][first_kept + row][whole % PANEL_UNITS] = framed;
                }
            }
            squares[first..first + ROWS].copy_from_slice(&sums.squares);
            products[first..first + ROWS].copy_from_slice(&sums.products);
        }
        [totals(lanes, &squares), if KEEPS { Floats::default() } else { totals(lanes, &products) }]
    }
}

#[cold]
fn with_zeros<T: Element>(values: &[T]) -> [T; TOGETHER] {
    let mut padded = [T::zeroed(); TOGETHER];
    padded[..values.len()].copy_from_slice(values);
    padded
}

impl<L: Lanes> Sums<L> {
    /// Frames some values of a row, adds them to its sums, and gives them.
    #[inline(always)]
    fn add<T: Framed, const KEEPS: bool>(
        &mut self,
        lanes: L,
        row: usize,
        values: &[T; TOGETHER],
        [centre, query]: [&Floats; 2],
        present: Option<&[u32; TOGETHER]>,
    ) -> Floats {
        let mut framed = Floats::default();
        for nth in 0..TOGETHER / L::COUNT {
            let mut own = T::framed(lanes, &values[nth * L::COUNT..], centre.vector(lanes, nth));
            if let Some(present) = present {
                own = lanes.and(own, lanes.load(&present[nth * L::COUNT..]));
            }
            self.squares[row] = lanes.multiply_add(own, own, self.squares[row]);
            if !KEEPS {
                let other = query.vector(lanes, nth);
                self.products[row] = lanes.multiply_add(own, other, self.products[row]);
            }
            framed.set_vector(lanes, nth, own);
        }
        framed
    }
}

/// The sum of each vector's lanes.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn totals<L: Lanes>(lanes: L, vectors: &[L::Vector; TOGETHER]) -> Floats {
    let (fours, mut totals) = (bytemuck::cast_slice::<_, [f32; 4]>(vectors), Floats::default());
    for nth in 0..TOGETHER / L::COUNT {
        let mut total = lanes.splat(0);
        for four in 0..L::COUNT / 4 {
            let mut rows = [&fours[0]; TOGETHER];
            for lane in 0..L::COUNT {
                rows[lane] = &fours[(nth * L::COUNT + lane) * L::COUNT / 4 + four];
            }
            let [a, b, c, d] = lanes.transpose(&rows);
            total = lanes.add(total, lanes.add(lanes.add(a, b), lanes.add(c, d)));
        }
        totals.set_vector(lanes, nth, total);
    }
    totals
}
