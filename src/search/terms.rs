//! Writes the buffer that `cl/terms.cl` reads.

use std::ops::Range;

use super::shard::Shard;
use crate::clouds::Clouds;
use crate::plan::Scatter;
use crate::request::{QueryIndices, Request};

/// The words of the header, in order.
enum Header {
    CloudCount,
    FirstPointIndex,
    FirstQueryIndex,
    SkipsSelf,
    WantsSameLabel,
    QueryStartsAt,
    QueryIndicesAt,
    QueryLabelsAt,
    PointLabelsAt,
    MaskAt,
    HookDataAt,
    End,
}

/// The parts of the clouds that lie in one shard.
#[derive(Default)]
pub(super) struct ShardClouds {
    pub starts: Vec<u32>,
    strides: Vec<u32>,
}

impl ShardClouds {
    pub fn new(clouds: &Clouds, rows: Range<usize>) -> Self {
        let starts = clouds.starts_within(rows);
        let stride = |pair: &[u32]| Scatter::new((pair[1] - pair[0]) as usize).stride as u32;
        Self { strides: starts.windows(2).map(stride).collect(), starts }
    }

    pub fn count(&self) -> usize {
        self.strides.len()
    }

    pub fn size(&self, cloud: usize) -> usize {
        (self.starts[cloud + 1] - self.starts[cloud]) as usize
    }

    /// Where each cloud starts if each starts a tile, and then where the last tile ends.
    pub fn positions(&self, tile: usize) -> Vec<u32> {
        let mut end = 0;
        let ends = (0..self.count()).map(|cloud| {
            end += self.size(cloud).next_multiple_of(tile) as u32;
            end
        });
        std::iter::once(0).chain(ends).collect()
    }

    /// The terms for building on the points alone.
    pub fn terms(&self, tile: usize) -> Vec<u32> {
        let mut header = [0; Header::End as usize];
        header[Header::CloudCount as usize] = self.count() as u32;
        [&header[..], &self.starts, &self.positions(tile), &self.strides].concat()
    }
}

pub(super) fn for_search(shard: &Shard, request: &Request<'_>, query_starts: &[u32]) -> Vec<u32> {
    let (points, queries) = (shard.range(), query_starts[query_starts.len() - 1] as usize);
    let mut terms = shard.clouds.terms(1);
    terms[Header::FirstPointIndex as usize] = shard.offset as u32;
    terms[Header::SkipsSelf as usize] = request.skips_self.into();
    append(&mut terms, Header::QueryStartsAt, query_starts);
    match request.indices {
        QueryIndices::From(first) => terms[Header::FirstQueryIndex as usize] = first as u32,
        QueryIndices::Listed(list) => append(&mut terms, Header::QueryIndicesAt, &list[..queries]),
    }
    if let Some(labels) = request.labels {
        let own = (0..queries).map(|row| labels.queries[request.query_index(row)]);
        terms[Header::WantsSameLabel as usize] = labels.wants_same.into();
        append(&mut terms, Header::QueryLabelsAt, &own.collect::<Vec<_>>());
        append(&mut terms, Header::PointLabelsAt, &labels.points[points.clone()]);
    }
    if let Some(mask) = request.mask {
        append(&mut terms, Header::MaskAt, &to_bits(&mask[points]));
    }
    if let Some(hook) = request.post_hook {
        append(&mut terms, Header::HookDataAt, &hook.words());
    }
    terms
}

/// Eight entries to a byte, from its lowest bit.
fn to_bits(mask: &[bool]) -> Vec<u8> {
    let (eights, rest) = bytemuck::cast_slice::<_, u8>(mask).as_chunks::<8>();
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    // The product gathers the lowest bit of each byte into the top byte.
    let pack = |&eight: &[u8; 8]| {
        (u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
    };
    eights.iter().chain([&last]).map(pack).collect()
}

/// Adds a table at the next multiple of eight bytes.
fn append<T: bytemuck::NoUninit>(terms: &mut Vec<u32>, pointer: Header, table: &[T]) {
    let (start, bytes) = (terms.len().next_multiple_of(2), bytemuck::cast_slice(table));
    terms[pointer as usize] = start as u32;
    terms.resize(start + bytes.len().div_ceil(4), 0);
    bytemuck::cast_slice_mut::<_, u8>(&mut terms[start..])[..bytes.len()].copy_from_slice(bytes);
}
