//! How rows are divided into clouds. Unless they are a batch, all rows are one cloud.

use std::ops::Range;

use super::error::{Error, Result};
use super::points::MAX_POINTS;
use super::ranking::NO_MATCH;

/// A division as the caller gives it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Division<'a> {
    None,
    Equal(usize),
    Offsets(&'a [usize]),
}

#[derive(Clone, Debug)]
pub(crate) struct Clouds {
    /// The first row of each cloud, then the number of rows.
    offsets: Vec<usize>,
    pub is_batch: bool,
    /// The size of every cloud, if results are to count from the start of each.
    pub equal_size: Option<usize>,
}

impl Clouds {
    pub fn single(rows: usize) -> Self {
        Self { offsets: vec![0, rows], is_batch: false, equal_size: None }
    }

    /// `what` is "points" or "queries".
    pub fn new(division: Division<'_>, rows: usize, what: &str) -> Result<Self> {
        match division {
            Division::None => Ok(Self::single(rows)),
            Division::Equal(count) => {
                let size = rows.checked_div(count).unwrap_or(0);
                if size * count != rows || count > MAX_POINTS {
                    let message = format!("{rows} {what} do not divide into {count} equal clouds");
                    return Err(Error::invalid(message));
                }
                let offsets = (0..=count).map(|cloud| cloud * size).collect();
                Ok(Self { offsets, is_batch: true, equal_size: Some(size) })
            }
            Division::Offsets(offsets) => match objection_to(offsets, rows) {
                Some(fault) => Err(Error::invalid(format!("the offsets of the {what} {fault}"))),
                None => Ok(Self { offsets: offsets.to_vec(), is_batch: true, equal_size: None }),
            },
        }
    }

    pub fn of_sizes(sizes: impl IntoIterator<Item = usize>) -> Self {
        let mut offsets = vec![0];
        sizes.into_iter().for_each(|size| offsets.push(offsets[offsets.len() - 1] + size));
        Self { offsets, is_batch: true, equal_size: None }
    }

    pub fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    pub fn rows(&self, cloud: usize) -> Range<usize> {
        self.offsets[cloud]..self.offsets[cloud + 1]
    }

    pub fn total_rows(&self) -> usize {
        self.offsets[self.count()]
    }

    pub fn mean_size(&self) -> usize {
        self.total_rows() / self.count()
    }

    /// The mean size of the cloud that one of these queries searches.
    pub fn size_met_by(&self, queries: &Self) -> usize {
        let pairs = |cloud: usize| self.rows(cloud).len() as f64 * queries.rows(cloud).len() as f64;
        match queries.total_rows() {
            0 => self.mean_size(),
            count => ((0..self.count()).map(pairs).sum::<f64>() / count as f64).round() as usize,
        }
    }

    pub fn largest(&self) -> usize {
        (0..self.count()).map(|cloud| self.rows(cloud).len()).max().unwrap_or(0)
    }

    pub fn has_none_empty(&self) -> bool {
        self.offsets.is_sorted_by(|start, end| start < end)
    }

    pub fn holding(&self, row: usize) -> usize {
        self.offsets.partition_point(|&start| start <= row) - 1
    }

    /// The offsets of the part of each cloud that lies in `rows`, counted from their start.
    pub fn starts_within(&self, rows: Range<usize>) -> Vec<u32> {
        let within = |&offset: &usize| (offset.clamp(rows.start, rows.end) - rows.start) as u32;
        self.offsets.iter().map(within).collect()
    }

    /// No run of so many rows has parts of more clouds than this.
    pub fn most_touched_by(&self, rows: usize) -> usize {
        if rows >= self.total_rows() {
            return self.count().min(rows);
        }
        let touched = |last: usize| {
            last + 1 - self.holding(self.offsets[last].saturating_sub(rows - 1)).min(last)
        };
        (0..self.count()).map(touched).max().unwrap_or(0).min(rows)
    }
}

fn objection_to(offsets: &[usize], rows: usize) -> Option<String> {
    if let Some(at) = offsets.windows(2).position(|pair| pair[0] > pair[1]) {
        let (from, to) = (offsets[at], offsets[at + 1]);
        return Some(format!("descend from {from} to {to} at position {}", at + 1));
    }
    match (offsets.first(), offsets.last()) {
        (Some(0), Some(&last)) if last == rows => None,
        (Some(0), Some(last)) => Some(format!("end at {last}, and there are {rows} rows")),
        _ => Some("must start with 0".to_owned()),
    }
}

/// Makes one query's indices count from the start of its cloud, among clouds of `size` rows.
pub(crate) fn count_from_cloud(indices: &mut [usize], size: usize) {
    let start = indices.first().map_or(0, |first| first / size * size);
    // With no branch, the loop vectorises.
    indices.iter_mut().for_each(|index| *index -= if *index == NO_MATCH { 0 } else { start });
}
