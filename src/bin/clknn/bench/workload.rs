//! The shape of a search to time.

use clknn::Metric;

use super::generate::Data;

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    /// The points of all clouds together.
    pub n: usize,
    pub queries: Queries,
    /// Bytes, for a metric on bits.
    pub d: usize,
    pub k: usize,
    pub metric: Metric,
    pub element: Element,
    pub extra: Extra,
    pub default_data: Data,
}

/// The type of generated points.
#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    F32,
    F16,
    U8,
    /// Eight to a byte.
    Bits,
}

impl Element {
    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::U8 => "u8",
            Self::Bits => "bits",
        }
    }
}

#[derive(Clone, Copy)]
pub enum Queries {
    Separate(usize),
    /// Each point finds itself too, and the time includes the build.
    Own {
        clouds: Option<usize>,
    },
}

/// What a search has besides its queries.
#[derive(Clone, Copy)]
pub enum Extra {
    None,
    /// Allows this share of the points.
    Mask(f64),
    /// Allows the points that have the query's label, one of so many.
    Labels(u32),
    /// A pre hook that weights each column.
    Weights,
}

impl Workload {
    /// A Euclidean search of normal f32 points.
    pub const fn new(name: &'static str, n: usize, m: usize, d: usize, k: usize) -> Self {
        Self {
            name,
            n,
            queries: Queries::Separate(m),
            d,
            k,
            metric: Metric::Euclidean,
            element: Element::F32,
            extra: Extra::None,
            default_data: Data::Normal,
        }
    }

    pub fn m(self) -> usize {
        match self.queries {
            Queries::Separate(m) => m,
            Queries::Own { .. } => self.n,
        }
    }

    pub fn clouds(self) -> Option<usize> {
        match self.queries {
            Queries::Separate(_) => None,
            Queries::Own { clouds } => clouds,
        }
    }

    pub fn is_self_search(self) -> bool {
        matches!(self.queries, Queries::Own { .. })
    }
}
