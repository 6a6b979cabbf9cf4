//! The queries that have no answer yet.

#[derive(Clone)]
pub(crate) enum Pending {
    /// So many, from row 0. Listing millions of them takes longer than some strategies do.
    All(usize),
    /// They ascend.
    Listed(Vec<u32>),
}

impl Pending {
    pub fn count(&self) -> usize {
        match self {
            Self::All(count) => *count,
            Self::Listed(rows) => rows.len(),
        }
    }

    pub fn into_rows(self) -> Vec<u32> {
        match self {
            Self::All(count) => (0..count as u32).collect(),
            Self::Listed(rows) => rows,
        }
    }

    /// So many of them, evenly spread.
    pub fn sample(&self, size: usize) -> Vec<u32> {
        let row_at = |position: usize| match self {
            Self::All(_) => position as u32,
            Self::Listed(rows) => rows[position],
        };
        (0..size).map(|nth| row_at(nth * self.count() / size)).collect()
    }

    /// Those that are left once a strategy has taken a sample, and has left some of that.
    pub fn after(self, sample: &[u32], left: Self) -> Self {
        let (mut rows, left) = (self.into_rows(), left.into_rows());
        let settled = sample.iter().filter(|row| left.binary_search(row).is_err());
        let places = Vec::from_iter(settled.filter_map(|row| rows.binary_search(row).ok()));
        for (nth, &place) in places.iter().enumerate() {
            let end = places.get(nth + 1).copied().unwrap_or(rows.len());
            rows.copy_within(place + 1..end, place - nth);
        }
        rows.truncate(rows.len() - places.len());
        Self::Listed(rows)
    }
}
