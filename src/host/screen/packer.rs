//! Packs one row after another, as `pack.cl` does: framed, clamped, rounded and measured.

use super::scanner::Scanner;
use crate::host::floats::by_halves;
use crate::model::{
    FRAME_LIMIT, Format, Frame, Gauge, Norm, PairBound, Points, Pull, Role, RowFacts, Scaling,
    TOGETHER, vectorised,
};

/// A sum with this has no room for a fraction, and holds a small integer in its last bits.
const ROUNDER: f32 = 12_582_912.0;

pub(super) struct Packer<'a> {
    scanner: &'a Scanner,
    frame: &'a Frame,
    role: Role,
    /// These three are padded with zeros to whole vectors.
    placed: Vec<f64>,
    centre: Vec<f64>,
    words: Vec<u32>,
}

pub(super) struct PackedRow<'a> {
    pub units: &'a [u32],
    pub facts: RowFacts,
    /// It means something only for a query.
    pub gauge: Gauge,
    /// The plain sum of the stored values, if they are integers.
    sum: i32,
}

impl PackedRow<'_> {
    /// The bits of the value at which a point's scores start.
    pub fn bias(&self, scanner: &Scanner, bound: &PairBound) -> u32 {
        let Scanner { packing, counts_bits, .. } = scanner;
        match (packing.layout.format, packing.bound.space.metric.definition().scaling) {
            (_, Scaling::UnitLength) if *counts_bits => self.facts.square.to_bits(),
            (Format::I8 { query_offset, .. }, _) => {
                let own = bound.point_bias(self.facts).ceil() as i32;
                (own - i32::from(query_offset) * self.sum).cast_unsigned()
            }
            _ => bound.point_bias(self.facts).to_bits(),
        }
    }
}

impl<'a> Packer<'a> {
    /// For a prefix, it must be given rows that have been turned.
    pub fn new(scanner: &'a Scanner, frame: &'a Frame, role: Role) -> Self {
        let padded = scanner.packing.layout.columns.next_multiple_of(TOGETHER);
        let mut centre =
            if scanner.packing.prefix_of.is_none() { frame.centre.clone() } else { Vec::new() };
        centre.resize(padded, 0.0);
        Self { scanner, frame, role, placed: vec![0.0; padded], centre, words: vec![0; padded] }
    }

    /// Packs the rows that follow in another frame.
    pub fn move_to(&mut self, frame: &'a Frame) {
        if !std::ptr::eq(self.frame, frame) {
            self.frame = frame;
            self.centre[..frame.centre.len()].copy_from_slice(&frame.centre);
        }
    }

    pub fn pack(&mut self, rows: Points<'_>, row: usize) -> PackedRow<'_> {
        self.pack_among(rows, row, None)
    }

    /// If the length of the `longest` point is given, a query that lies far beyond it is pulled in.
    pub fn pack_among(
        &mut self,
        rows: Points<'_>,
        row: usize,
        longest: Option<f32>,
    ) -> PackedRow<'_> {
        let (layout, space) = (self.scanner.packing.layout, self.scanner.packing.bound.space);
        if self.scanner.counts_bits {
            let bytes = &mut bytemuck::cast_slice_mut(&mut self.words)[..space.columns];
            rows.slice_rows(row..row + 1).copy_to(bytes);
            let units = &self.words[..layout.units()];
            let square = units.iter().map(|word| word.count_ones()).sum::<u32>() as f32;
            return PackedRow {
                units,
                facts: RowFacts { square, ..RowFacts::default() },
                gauge: Gauge::of_scale(1.0),
                sum: 0,
            };
        }
        let factor = space.place(rows, row, self.role, &mut self.placed[..space.columns]);
        let pull = longest.and_then(|longest| self.pull(longest));
        let gain = layout.format.gain() * pull.map_or(1.0, |own| own.share as f32);
        let ([norm, errors, lost], sum) = vectorised(
            #[inline(always)]
            |_| match (layout.format, space.norm()) {
                (Format::I8 { .. }, _) => {
                    self.round::<true>(gain, |sum, value| sum + value * value, |a, b| a + b)
                }
                (_, Norm::Sum) => {
                    self.round::<false>(gain, |sum, value| sum + value.abs(), |a, b| a + b)
                }
                (_, Norm::Maximum) => {
                    self.round::<false>(gain, |most, value| most.max(value.abs()), f32::max)
                }
                _ => self.round::<false>(gain, |sum, value| sum + value * value, |a, b| a + b),
            },
        );
        let squares = match space.norm() {
            Norm::Sum | Norm::Maximum => [norm * norm, errors * errors, lost * lost],
            Norm::Euclidean | Norm::Product => [norm, errors, lost],
        };
        let (units, mut facts) = (&self.words[..layout.units()], RowFacts::from_squares(squares));
        if self.scanner.packing.prefix_of.is_some() {
            // Nothing is known of the other axes, so no pair has an upper bound.
            facts.residual += self.scanner.packing.turning_error();
            facts.lost = f32::INFINITY;
        }
        if let Some(longest) = pull.and(longest) {
            // A guessed radius has to allow for the longest point's square, and does so for what was clamped off.
            facts.lost += 0.6 * longest * longest / facts.square.sqrt();
        }
        let scale = self.frame.packed_scale(space, factor, layout.format.gain());
        let gauge = pull.map_or(Gauge::of_scale(scale), |own| own.gauge(scale));
        PackedRow { units, facts, gauge, sum }
    }

    /// That of the placed row.
    fn pull(&self, longest: f32) -> Option<Pull> {
        let (placed, centre) =
            (self.placed.as_chunks::<TOGETHER>().0, self.centre.as_chunks::<TOGETHER>().0);
        let square = vectorised(
            #[inline(always)]
            |_| {
                let mut sums = [0.0; TOGETHER];
                for (placed, centre) in placed.iter().zip(centre) {
                    for at in 0..TOGETHER {
                        sums[at] += ((placed[at] - centre[at]) * self.frame.scale).powi(2);
                    }
                }
                by_halves(sums, &|a, b| a + b)
            },
        );
        Pull::of(square, self.frame.centre.len(), longest.into())
    }

    /// Stores the placed row. Gives what `grow` and `join` make of the stored values, of their
    /// rounding errors and of what was clamped off, and the sum of the stored integers.
    #[inline(always)]
    fn round<const IS_INT8: bool>(
        &mut self,
        gain: f32,
        grow: impl Fn(f32, f32) -> f32,
        join: impl Fn(f32, f32) -> f32,
    ) -> ([f32; 3], i32) {
        let (format, space) =
            (self.scanner.packing.layout.format, self.scanner.packing.bound.space);
        // A row that has been turned has been framed before that.
        let unscaled = Frame { scale: 1.0, centre: Vec::new() };
        let frame = if self.scanner.packing.prefix_of.is_none() { self.frame } else { &unscaled };
        let (limit, framing) = (format.limit(), frame.framing(space, self.role));
        let offset = match (format, self.role) {
            (Format::I8 { query_offset, .. }, Role::Queries) => query_offset,
            _ => 0,
        };
        let (mut norms, mut sums) = ([[0.0; TOGETHER]; 3], [0.0; TOGETHER]);
        let (placed, centre) =
            (self.placed.as_chunks::<TOGETHER>().0, self.centre.as_chunks::<TOGETHER>().0);
        for (nth, (placed, centre)) in placed.iter().zip(centre).enumerate() {
            let (mut floats, mut bytes) = ([0.0; TOGETHER], [0_u8; TOGETHER]);
            for at in 0..TOGETHER {
                let value = framing(placed[at], centre[at]) * gain;
                let clamped = if value > limit { limit } else { value };
                let clamped = if clamped < -limit { -limit } else { clamped };
                floats[at] = if IS_INT8 { (clamped + ROUNDER) - ROUNDER } else { clamped };
                bytes[at] = ((clamped + ROUNDER).to_bits() as u8).wrapping_add(offset);
                // The frame's own clamp hides how much was lost.
                let lost =
                    if value.abs() < FRAME_LIMIT * gain { value - clamped } else { f32::INFINITY };
                norms[0][at] = grow(norms[0][at], floats[at]);
                norms[1][at] = grow(norms[1][at], floats[at] - clamped);
                norms[2][at] = grow(norms[2][at], lost);
                sums[at] += if IS_INT8 { floats[at] } else { 0.0 };
            }
            let words: &[u32] = match IS_INT8 {
                true => &bytemuck::cast::<_, [u32; TOGETHER / 4]>(bytes),
                false => &bytemuck::cast::<_, [u32; TOGETHER]>(floats),
            };
            self.words[nth * words.len()..][..words.len()].copy_from_slice(words);
        }
        let totals =
            [by_halves(norms[0], &join), by_halves(norms[1], &join), by_halves(norms[2], &join)];
        (totals, by_halves(sums, &|a, b| a + b) as i32)
    }
}
