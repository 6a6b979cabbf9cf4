//! The rows that the probes take, which are the same in every run.

use ndarray::Array2;

use crate::model::Format;

/// Bits that look unrelated for positions that are close. The high ones are the best mixed.
pub(super) fn noise_at(position: u64) -> u64 {
    let mixed = position.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// Rows that are hard to sum: of one sign or of mixed signs, with full mantissas, and some with one
/// value that dwarfs the rest, so that a truncating adder drops the most that it can. The kinds
/// repeat every five rows, so that each lane of an instruction meets them all.
pub(super) fn hostile_rows(format: Format, rows: usize, dimensions: usize) -> Array2<f32> {
    Array2::from_shape_fn((rows, dimensions), |(row, column)| {
        let noise = noise_at((row * dimensions + column + 1) as u64) >> 40;
        let sign = if matches!(row % 5, 0 | 4) && noise & 1 == 1 { -1.0 } else { 1.0 };
        if format.is_integer() {
            return sign
                * if matches!(row % 5, 1 | 4) { 127 - noise % 3 } else { noise % 128 } as f32;
        }
        let mantissa = (1024 + noise / 2 % 1024) as f32 / 1024.0;
        let exponent = match row % 5 {
            2 | 3 if column == 0 => 12,
            2 => -((row / 5 % 4) as i32),
            3 | 4 => (noise >> 12) as i32 % 8 - 4,
            _ => 5,
        };
        sign * mantissa * 2_f32.powi(exponent)
    })
}
