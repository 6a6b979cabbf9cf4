//! Picks the kernel, the layout and the bound for a strategy.

use super::scan::{Scan, Table, scan, tabulate, units_in_step};
use super::scores::{
    DifferingBits, DifferingShare, Dots, IntegerDots, Maxima, Score, Squares, Sums,
};
use crate::host::simd::{Lanes, with_lanes};
use crate::model::{
    Arithmetic, Bound, Format, Instructions, Layout, Norm, Packing, Scaling, Space, Strategy,
};

#[derive(Clone, Copy)]
pub(in crate::host) struct Scanner {
    pub packing: Packing,
    /// Whether rows are packed as their own bits. The layout's columns are then words.
    pub counts_bits: bool,
    pub(super) scan: fn(Scan<'_>),
    /// The products in f32 of rows in tiles of this width.
    pub(super) tabulate: fn(Table<'_>),
}

impl Scanner {
    /// `None` if the strategy is no screen of the host's, or cannot serve the space.
    pub fn new(strategy: Strategy, space: Space, instructions: Instructions) -> Option<Self> {
        let has_dots = Arithmetic::RoundedDots.for_norm(space.norm()).is_some();
        let arithmetic = match strategy {
            _ if space.is_on_bits() && strategy != Strategy::Direct => return None,
            Strategy::Int8 if has_dots => Arithmetic::IntegerDots,
            Strategy::Vector if has_dots => Arithmetic::RoundedDots,
            Strategy::Direct if space.norm() == Norm::Product => Arithmetic::RoundedDots,
            Strategy::Vector | Strategy::Direct => Arithmetic::Differences,
            _ => return None,
        };
        let bound = Bound { arithmetic, space };
        (space.dimensions() <= arithmetic.max_dimensions()).then(|| match space.is_on_bits() {
            true => Self::for_bits(bound, instructions),
            false => with_lanes!(instructions, Own => Self::for_numbers::<Own>(bound)),
        })
    }

    fn for_numbers<L: Lanes>(bound: Bound) -> Self {
        let with = match (bound.arithmetic, bound.space.norm()) {
            (Arithmetic::IntegerDots, _) => Self::with::<L, IntegerDots>,
            (Arithmetic::Differences, Norm::Euclidean) => Self::with::<L, Squares>,
            (_, Norm::Sum) => Self::with::<L, Sums>,
            (_, Norm::Maximum) => Self::with::<L, Maxima>,
            (_, Norm::Euclidean | Norm::Product) => Self::with::<L, Dots>,
        };
        with(bound)
    }

    fn for_bits(bound: Bound, instructions: Instructions) -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use crate::host::simd::{Avx2, Avx512};
            match instructions {
                Instructions::Plain => {}
                Instructions::Avx512 if Avx512::<true>::new().is_some() => {
                    return Self::counting::<Avx512<true>>(bound);
                }
                _ => return Self::counting::<Avx2<false>>(bound),
            }
        }
        #[cfg(target_arch = "aarch64")]
        if instructions != Instructions::Plain {
            return Self::counting::<crate::host::simd::Neon<false>>(bound);
        }
        Self::counting::<crate::host::simd::Plain>(bound)
    }

    fn counting<L: Lanes>(bound: Bound) -> Self {
        match bound.space.metric.definition().scaling {
            Scaling::UnitLength => Self::with::<L, DifferingShare>(bound),
            Scaling::None | Scaling::ShortQueries => Self::with::<L, DifferingBits>(bound),
        }
    }

    fn with<L: Lanes, S: Score>(bound: Bound) -> Self {
        let (counts_bits, columns) = (bound.space.is_on_bits(), bound.space.columns);
        let units = if S::IS_ON_BYTES { columns.div_ceil(4) } else { columns };
        let format = match bound.arithmetic {
            Arithmetic::IntegerDots => {
                Format::I8 { unit: 4, query_offset: L::INT8_OFFSET, limit: L::INT8_LIMIT }
            }
            _ => Format::F32,
        };
        let columns = units.next_multiple_of(units_in_step::<L, S>()) * format.unit();
        let layout = Layout::new(format, L::VECTORS * L::COUNT, columns);
        let packing = Packing::new(layout, bound);
        Self { packing, counts_bits, scan: scan::<L, S>, tabulate: tabulate::<L, Dots> }
    }
}
