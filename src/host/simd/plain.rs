//! Plain arrays, which the compiler vectorises as well as it can. They also show what each method
//! of [`Lanes`] must do.

use std::array::from_fn;

use super::Lanes;

#[derive(Clone, Copy)]
pub(in crate::host) struct Plain;

type Words = [u32; 4];

#[inline(always)]
fn each(a: Words, b: Words, join: impl Fn(f32, f32) -> f32) -> Words {
    from_fn(|lane| join(f32::from_bits(a[lane]), f32::from_bits(b[lane])).to_bits())
}

impl Lanes for Plain {
    type Vector = Words;
    const VECTORS: usize = 2;
    const BYTE_STEP: usize = 1;
    const INT8_LIMIT: u8 = 127;
    const INT8_OFFSET: u8 = 0;

    fn new() -> Option<Self> {
        Some(Self)
    }

    fn run<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline]
    fn splat(self, word: u32) -> Words {
        [word; 4]
    }

    #[inline]
    fn add(self, a: Words, b: Words) -> Words {
        each(a, b, |a, b| a + b)
    }

    #[inline]
    fn subtract(self, a: Words, b: Words) -> Words {
        each(a, b, |a, b| a - b)
    }

    #[inline]
    fn divide(self, a: Words, b: Words) -> Words {
        each(a, b, |a, b| a / b)
    }

    #[inline]
    fn multiply_add(self, a: Words, b: Words, c: Words) -> Words {
        self.add(each(a, b, |a, b| a * b), c)
    }

    #[inline]
    fn min(self, a: Words, b: Words) -> Words {
        each(a, b, |a, b| if a < b { a } else { b })
    }

    #[inline]
    fn max(self, a: Words, b: Words) -> Words {
        each(a, b, |a, b| if a > b { a } else { b })
    }

    #[inline]
    fn and(self, a: Words, b: Words) -> Words {
        from_fn(|lane| a[lane] & b[lane])
    }

    #[inline]
    fn xor(self, a: Words, b: Words) -> Words {
        from_fn(|lane| a[lane] ^ b[lane])
    }

    #[inline]
    fn to_float(self, integers: Words) -> Words {
        from_fn(|lane| (integers[lane].cast_signed() as f32).to_bits())
    }

    #[inline]
    fn at_least(self, a: Words, b: Words) -> u32 {
        let passes = |lane: usize| f32::from_bits(a[lane]) >= f32::from_bits(b[lane]);
        (0..4).map(|lane| u32::from(passes(lane)) << lane).sum()
    }

    #[inline]
    fn where_at_least(self, a: Words, b: Words, c: Words) -> Words {
        from_fn(|lane| if f32::from_bits(a[lane]) >= f32::from_bits(b[lane]) { c[lane] } else { 0 })
    }

    #[inline]
    fn add_products(self, sums: Words, [first, _]: [Words; 2], [second, _]: [Words; 2]) -> Words {
        let [first, second] = [first, second].map(bytemuck::cast::<_, [[i8; 4]; 4]>);
        from_fn(|lane| {
            let product = |at: usize| i32::from(first[lane][at]) * i32::from(second[lane][at]);
            sums[lane].wrapping_add_signed((0..4).map(product).sum())
        })
    }

    #[inline]
    fn add_set_bits(self, sums: Words, [bits, _]: [Words; 2]) -> Words {
        from_fn(|lane| sums[lane] + bits[lane].count_ones())
    }

    #[inline]
    fn widen(self, floats: Words, to: &mut [f64]) {
        to.copy_from_slice(&floats.map(|bits| f32::from_bits(bits).into()));
    }

    #[inline]
    fn transpose(self, rows: &[&[f32; 4]]) -> [Words; 4] {
        from_fn(|column| from_fn(|lane| rows[lane][column].to_bits()))
    }
}
