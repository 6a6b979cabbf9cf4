//! The cell that repeats a structure, and a basis of short vectors for it.

use std::array::from_fn;

type Vector = [f64; 3];

/// A vector is replaced only by one whose square is so much shorter, so that most cells stay as they are.
const WORTH_REPLACING: f64 = 0.6;

/// Cells that take greater multiples to shorten are as good as singular.
const MOST_MULTIPLE: f64 = (1 << 20) as f64;

/// Within these, products of three lengths neither vanish nor overflow.
const LENGTHS: std::ops::RangeInclusive<f64> = 1e-50..=1e50;

/// The cell of a periodic structure. The default is no cell.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UnitCell {
    vectors: [Vector; 3],
    periodic: [bool; 3],
}

pub(super) struct Basis {
    /// The caller's vectors, with zeros where they are not periodic.
    pub cell: [Vector; 3],
    pub multiples: [[i32; 3]; 3],
    /// The product of dual i with short vector j is 1 if i = j, and otherwise 0.
    pub duals: [Vector; 3],
    /// The magnitudes of all the terms that make up each short vector.
    pub sizes: Vector,
}

#[inline(always)]
pub(super) fn dot(one: &Vector, other: &Vector) -> f64 {
    one[0] * other[0] + one[1] * other[1] + one[2] * other[2]
}

#[inline(always)]
pub(super) fn magnitude(vector: &Vector) -> f64 {
    vector[0].abs() + vector[1].abs() + vector[2].abs()
}

fn cross(one: &Vector, other: &Vector) -> Vector {
    from_fn(|at| one[(at + 1) % 3] * other[(at + 2) % 3] - one[(at + 2) % 3] * other[(at + 1) % 3])
}

fn combined(weights: &Vector, rows: &[Vector; 3]) -> Vector {
    from_fn(|axis| dot(weights, &rows.map(|row| row[axis])))
}

impl UnitCell {
    /// A cell that repeats along all three vectors, which are its rows. It may be sheared or left-handed.
    pub fn new(vectors: [[f64; 3]; 3]) -> Self {
        Self { vectors, periodic: [true; 3] }
    }

    /// Says along which of its vectors it repeats. The others may be zero.
    #[must_use]
    pub fn periodic(self, axes: [bool; 3]) -> Self {
        Self { periodic: axes, ..self }
    }

    /// Its vectors, and a bit for each periodic one.
    pub(crate) fn parts(&self) -> ([Vector; 3], u32) {
        (
            self.vectors,
            self.periodic.iter().rfold(0, |bits, &is_periodic| 2 * bits + u32::from(is_periodic)),
        )
    }

    /// The same lattice in nearly orthogonal vectors, or else what is wrong with the cell.
    pub(super) fn short_basis(&self) -> Result<Basis, String> {
        for (row, vector) in self.vectors.iter().enumerate() {
            if vector.iter().any(|value| !value.is_finite()) {
                return Err(format!("has {vector:?} in row {row}, which is not finite"));
            } else if self.periodic[row] && *vector == [0.0; 3] {
                return Err(format!("is singular: row {row} is zero, though it is periodic"));
            } else if self.periodic[row] && !LENGTHS.contains(&magnitude(vector)) {
                return Err(format!(
                    "has {vector:?} in row {row}, whose length is not within {LENGTHS:?}"
                ));
            }
        }
        let singular =
            || "is singular, or nearly so: its periodic rows are not independent".to_owned();
        let cell = from_fn(|row| if self.periodic[row] { self.vectors[row] } else { [0.0; 3] });
        let multiples = self.shortening_multiples(&cell).ok_or_else(singular)?;
        let short = multiples.map(|own| combined(&own, &cell));
        let sizes = multiples.map(|own| dot(&own.map(f64::abs), &cell.each_ref().map(magnitude)));
        let duals = self.duals_of(short);
        // The margins rest on this test, and not on how short the vectors are.
        let is_dual = |(one, other): (usize, usize)| {
            let wanted = f64::from(one == other && self.periodic[one]);
            let error = (dot(&duals[one], &short[other]) - wanted).abs();
            error < 1.0
                && error <= 2_f64.powi(-48) * sizes[other] * dot(&duals[one], &duals[one]).sqrt()
        };
        let basis =
            Basis { cell, multiples: multiples.map(|row| row.map(|own| own as i32)), duals, sizes };
        (0..9).all(|at| is_dual((at / 3, at % 3))).then_some(basis).ok_or_else(singular)
    }

    /// Takes from each vector whole multiples of the others, for as long as that shortens one.
    fn shortening_multiples(&self, cell: &[Vector; 3]) -> Option<[Vector; 3]> {
        let mut multiples: [Vector; 3] = from_fn(|row| from_fn(|axis| f64::from(row == axis)));
        let (mut short, mut unchanged, mut row) = (*cell, 0, 0);
        while unchanged < 3 {
            row = (row + 1) % 3;
            let turned = |rows: &[Vector; 3]| from_fn(|at| rows[(row + at) % 3]);
            let rows @ [own, next, last] = turned(&short);
            let along = |other: &Vector| {
                -(dot(&own, other) / dot(other, other).max(f64::MIN_POSITIVE)).round()
            };
            let tries = [
                [along(&next), 0.0],
                [0.0, along(&last)],
                [1.0, 1.0],
                [1.0, -1.0],
                [-1.0, 1.0],
                [-1.0, -1.0],
            ];
            let count = if self.periodic == [true; 3] { tries.len() } else { 2 };
            let is_shorter = |weights: &Vector| {
                let new = combined(weights, &rows);
                dot(&new, &new) < WORTH_REPLACING * dot(&own, &own)
            };
            unchanged += 1;
            if let Some(weights) = tries[..count].iter().map(|&[a, b]| [1.0, a, b]).find(is_shorter)
            {
                multiples[row] = combined(&weights, &turned(&multiples));
                (short[row], unchanged) = (combined(&multiples[row], cell), 0);
                if magnitude(&multiples[row]) > MOST_MULTIPLE
                    || dot(&short[row], &short[row]) >= dot(&own, &own)
                {
                    return None;
                }
            }
        }
        Some(multiples)
    }

    /// An axis that is not periodic gets a vector at right angles to the others, and a dual of zeros.
    fn duals_of(&self, mut rows: [Vector; 3]) -> [Vector; 3] {
        let across =
            |rows: &[Vector; 3], row: usize| cross(&rows[(row + 1) % 3], &rows[(row + 2) % 3]);
        if let Some(only) = (0..3).find(|&only| self.periodic == from_fn(|row| row == only)) {
            let least = (0..3)
                .min_by(|&one, &other| rows[only][one].abs().total_cmp(&rows[only][other].abs()));
            rows[(only + 1) % 3] =
                cross(&rows[only], &from_fn(|axis| f64::from(Some(axis) == least)));
        }
        if let Some(missing) =
            rows.iter().position(|row| *row == [0.0; 3]).filter(|&row| !self.periodic[row])
        {
            rows[missing] = across(&rows, missing);
        }
        let volume = dot(&rows[0], &across(&rows, 0));
        from_fn(|row| {
            if self.periodic[row] { across(&rows, row).map(|own| own / volume) } else { [0.0; 3] }
        })
    }
}
