//! Seeded data, the same on every machine.

use clknn::f16;
use clknn::ndarray::Array2;

/// SplitMix64.
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.bits() % end as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// From 1 to `most`, with small sizes as likely as large ones.
    pub fn size(&mut self, most: usize) -> usize {
        let end = most >> self.below(most.ilog2() as usize + 1);
        1 + self.below(end)
    }

    pub fn uniform(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// Nearly standard normal. A sum avoids `ln` and `cos`, whose bits differ between systems.
    pub fn normal(&mut self) -> f64 {
        ((0..4).map(|_| self.uniform()).sum::<f64>() - 2.0) * 3_f64.sqrt()
    }

    /// Bell-shaped values that use the type's whole precision.
    pub fn rows<T: Sample>(&mut self, rows: usize, columns: usize) -> Array2<T> {
        Array2::from_shape_simple_fn((rows, columns), || T::from_normal(self.normal()))
    }

    /// Whole numbers below `end`, among which ties abound.
    pub fn lattice(&mut self, rows: usize, columns: usize, end: usize) -> Array2<f32> {
        Array2::from_shape_simple_fn((rows, columns), || self.below(end) as f32)
    }

    /// Latitudes and longitudes from all over the globe.
    pub fn places(&mut self, rows: usize) -> Array2<f64> {
        let degrees = |(_, column)| (self.uniform() * 2.0 - 1.0) * [90.0, 180.0][column];
        Array2::from_shape_fn((rows, 2), degrees)
    }

    /// Allows each row with this chance.
    pub fn mask(&mut self, rows: usize, chance: f64) -> Vec<bool> {
        (0..rows).map(|_| self.uniform() < chance).collect()
    }

    pub fn labels(&mut self, rows: usize, kinds: usize) -> Vec<u32> {
        (0..rows).map(|_| self.below(kinds) as u32).collect()
    }
}

/// The offsets of clouds of these sizes.
pub fn offsets(sizes: &[usize]) -> Vec<usize> {
    (0..=sizes.len()).map(|cloud| sizes[..cloud].iter().sum()).collect()
}

/// Points and queries of one distribution.
pub fn normal<T: Sample>(seed: u64, n: usize, m: usize, d: usize) -> (Array2<T>, Array2<T>) {
    let mut random = Random::new(seed);
    (random.rows(n, d), random.rows(m, d))
}

/// An element type that tests can make.
pub trait Sample: clknn::Element + Copy + Into<f64> {
    fn from_normal(value: f64) -> Self;
}

impl Sample for f64 {
    fn from_normal(value: f64) -> Self {
        value
    }
}

impl Sample for f32 {
    fn from_normal(value: f64) -> Self {
        value as f32
    }
}

impl Sample for f16 {
    fn from_normal(value: f64) -> Self {
        f16::from_f64(value)
    }
}

impl Sample for u8 {
    fn from_normal(value: f64) -> Self {
        (value * 50.0 + 128.0) as u8
    }
}

impl Sample for i8 {
    fn from_normal(value: f64) -> Self {
        (value * 50.0) as i8
    }
}
