//! The metrics.

use crate::names::named_enum;

named_enum! {
    /// How distance is defined. Each is one fixed sequence of correctly rounded f64 operations.
    Metric, "metric" {
        /// The square root of [`SqEuclidean`](Self::SqEuclidean).
        #[default]
        Euclidean = "euclidean",
        /// From `s = 0`, for each column in order: `t = point - query`, then `s = fma(t, t, s)`.
        SqEuclidean = "sqeuclidean",
    }
}

impl Metric {
    pub(crate) fn takes_root(self) -> bool {
        self == Self::Euclidean
    }
}
