//! The metrics, and the rows that each accepts.

use crate::names::named_enum;

named_enum! {
    /// How distance is defined. Each is one fixed sequence of correctly rounded f64 operations,
    /// which `docs/metrics.md` spells out.
    Metric, "metric" {
        /// The square root of [`SqEuclidean`](Self::SqEuclidean).
        #[default]
        Euclidean = "euclidean",
        /// From `s = 0`, for each column in order: `t = point - query`, then `s = fma(t, t, s)`.
        SqEuclidean = "sqeuclidean",
        /// One minus the cosine of the angle, from 0 to 2. A row of zeros is an error.
        Cosine = "cosine",
        /// Minus the dot product, so that the largest product comes first.
        Dot = "dot",
        /// The sum of the absolute differences.
        Manhattan = "manhattan",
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

/// Within this range of squared lengths, no product of two of them overflows or vanishes.
const SQUARED_LENGTHS: [f64; 2] = [1e-150, 1e150];

impl Metric {
    pub(crate) fn is_on_bits(self) -> bool {
        matches!(self, Self::Hamming | Self::Jaccard)
    }

    /// Whether there are finite rows that it refuses.
    pub(crate) fn limits_rows(self) -> bool {
        matches!(self, Self::Cosine | Self::Dot | Self::Haversine)
    }

    /// Why it refuses a finite row, as in `check_rows` in `prepare.cl`.
    pub(crate) fn objection_to(self, row: &[f64]) -> Option<String> {
        match self {
            Self::Cosine | Self::Dot => self.objection_to_length(row),
            Self::Haversine if row[0].abs() > 90.0 => Some(format!(
                "has a latitude of {}, outside -90 to 90; if the columns are swapped, put \
                 latitude first and longitude second",
                row[0]
            )),
            Self::Haversine if row[1].abs() > 360.0 => {
                Some(format!("has a longitude of {}, outside -360 to 360", row[1]))
            }
            _ => None,
        }
    }

    fn objection_to_length(self, row: &[f64]) -> Option<String> {
        let is_moderate = row.iter().fold(true, |all, value| all & (value.abs() < 1e70));
        if is_moderate && (self == Self::Dot || row.iter().any(|value| value.abs() > 1e-70)) {
            return None;
        }
        let square = row.iter().fold(0.0, |sum, &value| value.mul_add(value, sum));
        let fault = match square {
            _ if square > SQUARED_LENGTHS[1] => "is longer than 1e75",
            _ if self == Self::Dot || square >= SQUARED_LENGTHS[0] => return None,
            _ if row.iter().all(|&value| value == 0.0) => "is zero",
            _ => "is shorter than 1e-75",
        };
        Some(format!("{fault}, so it has no {self} distance"))
    }
}
