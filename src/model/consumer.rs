//! What a radius search does with the pairs that it finds.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Consumer<'a> {
    /// Counts each query's matches. It may stop at any count from `enough` on.
    Counts { enough: u32 },
    /// Counts all the pairs by the first of these ascending radii that holds them.
    Bins(&'a [f64]),
    /// Joins the clusters of the query and the point. The queries are the points.
    Unions,
    /// Lists each query's matches with their distances, the nearest first.
    Matches,
    /// Lists them in the order of their indices.
    Pairs { has_distances: bool },
}

impl Consumer<'_> {
    /// The most radii of one search, as in `consumer.cl`.
    pub const MOST_BINS: usize = 128;

    pub const COUNTS: Self = Self::Counts { enough: u32::MAX };

    pub fn lists(self) -> bool {
        matches!(self, Self::Matches | Self::Pairs { .. })
    }

    pub fn has_distances(self) -> bool {
        matches!(self, Self::Matches | Self::Pairs { has_distances: true })
    }

    /// What an entry of its lists takes in the result.
    pub fn bytes_per_match(self) -> u64 {
        if self == (Self::Pairs { has_distances: true }) { 24 } else { 16 }
    }
}
