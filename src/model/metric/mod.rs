//! The metrics. Each has a file here, and a block of OpenCL C in `cl/metrics`.

mod chebyshev;
pub(super) mod cosine;
pub(super) mod definition;
pub(super) mod dot;
mod euclidean;
pub(super) mod formula;
mod hamming;
pub(super) mod haversine;
mod jaccard;
mod manhattan;
pub(super) mod sqeuclidean;

use self::definition::Definition;

use crate::model::names::named_enum;

named_enum! {
    /// How distance is defined. Each is one fixed sequence of correctly rounded f64 operations,
    /// which `docs/metrics.md` spells out.
    Metric, "metric" {
        /// The square root of [`SqEuclidean`](Self::SqEuclidean).
        #[default]
        Euclidean = "euclidean" | "l2",
        /// From `s = 0`, for each column in order: `t = point - query`, then `s = fma(t, t, s)`.
        SqEuclidean = "sqeuclidean",
        /// One minus the cosine of the angle, from 0 to 2. A row of zeros is an error.
        Cosine = "cosine" | "angular",
        /// Minus the dot product, so that the largest product comes first.
        Dot = "dot" | "ip",
        /// The sum of the absolute differences.
        Manhattan = "manhattan" | "cityblock",
        /// The largest absolute difference.
        Chebyshev = "chebyshev",
        /// The number of bits that differ, in rows of `u8`.
        Hamming = "hamming",
        /// The share of the set bits that differ, in rows of `u8`: one minus Tanimoto's similarity.
        Jaccard = "jaccard",
        /// Metres along a sphere of radius 6,371,008.8 m, from latitude and longitude in degrees.
        Haversine = "haversine",
    }
}

impl Metric {
    pub(crate) fn definition(self) -> &'static Definition {
        match self {
            Self::Euclidean => &euclidean::DEFINITION,
            Self::SqEuclidean => &sqeuclidean::DEFINITION,
            Self::Cosine => &cosine::DEFINITION,
            Self::Dot => &dot::DEFINITION,
            Self::Manhattan => &manhattan::DEFINITION,
            Self::Chebyshev => &chebyshev::DEFINITION,
            Self::Hamming => &hamming::DEFINITION,
            Self::Jaccard => &jaccard::DEFINITION,
            Self::Haversine => &haversine::DEFINITION,
        }
    }
}
