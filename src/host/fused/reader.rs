//! Reads a group of points along their rows, in their own type, and frames them in f32 on the way.

use std::ops::Range;

use half::f16;

use crate::host::floats::Floats;
use crate::host::simd::{Lanes, Narrow, in_lanes};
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

/// From its n-th word on, it masks the last n lanes of a unit.
const PRESENT: &[u32] = [[u32::MAX; TOGETHER], [0; TOGETHER]].as_flattened();

/// What becomes of the framed values.
pub(super) enum Use<'a> {
    /// They are stored from this row of the panels on.
    Keep(&'a mut [Panel], usize),
    /// They are multiplied with a framed query, for these products.
    Multiply(&'a [Floats], &'a mut Floats),
    Drop,
}

pub(super) struct Reader<'a> {
    points: Points<'a>,
    instructions: Instructions,
    /// It is padded with zeros.
    centre: &'a [Floats],
    /// The bytes of the points, if they lie row after row. Otherwise, and at their end, rows are copied.
    bytes: &'a [u8],
    copy: (Range<usize>, Vec<u64>),
}

/// Rows of `columns` values each. Enough follows them to read the last in whole units.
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

impl<T: Narrow> Framed for T {
    #[inline(always)]
    fn framed<L: Lanes>(lanes: L, values: &[Self], centre: L::Vector) -> L::Vector {
        lanes.subtract(T::floats(lanes, values), centre)
    }
}

impl Framed for f64 {
    #[inline(always)]
    fn framed<L: Lanes>(_: L, values: &[Self], mut centre: L::Vector) -> L::Vector {
        let floats: &mut [f32] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut centre));
        for (float, value) in floats.iter_mut().zip(&values[..L::COUNT]) {
            *float = (value - f64::from(*float)) as f32;
        }
        centre
    }
}

impl<'a> Reader<'a> {
    pub fn new(points: Points<'a>, centre: &'a [Floats], instructions: Instructions) -> Self {
        let bytes = points.as_bytes().unwrap_or_default();
        Self { points, instructions, centre, bytes, copy: Default::default() }
    }

    /// Gives the sums of squares of up to a group of rows. A short group repeats its last.
    pub fn read(&mut self, rows: Range<usize>, to: Use<'_>) -> Floats {
        let (points, instructions, centre) = (self.points, self.instructions, self.centre);
        let (count, columns, row_bytes) = (rows.len(), points.columns(), points.row_bytes());
        let padding = (centre.len() * TOGETHER - columns) * points.element_type().bytes();
        let bytes = match self.bytes.get(rows.start * row_bytes..rows.end * row_bytes + padding) {
            Some(bytes) => bytes,
            None => self.copied(rows, padding),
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

    fn copied(&mut self, rows: Range<usize>, padding: usize) -> &[u8] {
        let ((held, words), length) = (&mut self.copy, rows.len() * self.points.row_bytes());
        if *held != rows {
            words.resize((length + padding).div_ceil(8), 0);
            let bytes = &mut bytemuck::cast_slice_mut(words)[..length];
            self.points.slice_rows(rows.clone()).copy_to(bytes);
            *held = rows;
        }
        &bytemuck::cast_slice(words)[..length + padding]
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
                self.read_group::<_, true, false>(lanes, &[], (panels, first))[0]
            }),
            Use::Multiply(query, products) => in_lanes!(instructions, lanes => {
                let [squares, own] = self.read_group::<_, false, true>(lanes, query, (&mut [], 0));
                *products = own;
                squares
            }),
            Use::Drop => in_lanes!(instructions, lanes => {
                self.read_group::<_, false, false>(lanes, &[], (&mut [], 0))[0]
            }),
        }
    }

    /// Gives the sums of squares, and if it `MULTIPLIES` the products with the query.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn read_group<L: Lanes, const KEEPS: bool, const MULTIPLIES: bool>(
        self,
        lanes: L,
        query: &[Floats],
        (panels, first_kept): (&mut [Panel], usize),
    ) -> [Floats; 2] {
        let Self { values, count, columns, centre } = self;
        let (last, zero) = ((columns - 1) / TOGETHER, lanes.splat(0));
        let ahead = (ROWS * columns * size_of::<T>()).max(BYTES_AHEAD);
        // What follows a row is read with its last unit, and masked.
        let present = PRESENT[TOGETHER * (last + 1) - columns..].first_chunk();
        let (centre, query) =
            (&centre[..=last], &(if MULTIPLIES { query } else { centre })[..=last]);
        let (mut squares, mut products) = ([zero; TOGETHER], [zero; TOGETHER]);

        for first in (0..TOGETHER).step_by(ROWS) {
            let mut sums = Sums::<L> { squares: [zero; ROWS], products: [zero; ROWS] };
            let mut rows = [&[][..]; ROWS];
            for row in 0..ROWS {
                let start = (first + row).min(count - 1) * columns;
                rows[row] = &values[start..].as_chunks::<TOGETHER>().0[..=last];
            }
            let first_kept = (first_kept + first).min(BLOCK - ROWS);
            macro_rules! add_unit {
                ($unit:expr, $present:expr) => {
                    for row in 0..ROWS {
                        prefetch_past(&rows[row][$unit], ahead);
                        let column = [&centre[$unit], &query[$unit]];
                        let framed = sums.add::<T, MULTIPLIES>(
                            lanes,
                            row,
                            &rows[row][$unit],
                            column,
                            $present,
                        );
                        if KEEPS {
                            panels[$unit / PANEL_UNITS][first_kept + row][$unit % PANEL_UNITS] =
                                framed;
                        }
                    }
                };
            }
            for unit in 0..last {
                add_unit!(unit, None);
            }
            add_unit!(last, present);
            squares[first..first + ROWS].copy_from_slice(&sums.squares);
            products[first..first + ROWS].copy_from_slice(&sums.products);
        }
        [
            totals(lanes, &squares),
            if MULTIPLIES { totals(lanes, &products) } else { Floats::default() },
        ]
    }
}

impl<L: Lanes> Sums<L> {
    /// Frames some values of a row, adds them to its sums, and gives them.
    #[inline(always)]
    fn add<T: Framed, const MULTIPLIES: bool>(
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
            if MULTIPLIES {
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
