//! Writes the `search` argument of the kernels, which `search.cl` reads.

use std::ops::Range;

use crate::model::{
    FRAME_LIMIT, Frame, LabelRule, Listed, NO_ROW, QueryIndices, Search, vectorised,
};
use crate::plan::ShardClouds;

/// As in `search.cl`.
const ADDRESSED: u32 = 1 << 31;

/// The fields of `Search` in `search.cl`, in order.
#[derive(Clone, Copy)]
enum Header {
    CloudCount,
    FirstPointIndex,
    FirstQueryIndex,
    SkipsSelf,
    QueryStartsAt,
    QueryIndicesAt,
    SameQueryLabelsAt,
    SamePointLabelsAt,
    OtherQueryLabelsAt,
    OtherPointLabelsAt,
    MaskAt,
    HookDataAt,
    BoxAt,
    ListedAt,
    ListedWidth,
    ListedStride,
    End,
}

/// The clouds alone, for building on the points. Each cloud starts a tile of this size.
pub(crate) fn encode_clouds(clouds: &ShardClouds, tile: usize) -> Vec<u32> {
    let mut header = [0; Header::End as usize];
    header[Header::CloudCount as usize] = clouds.count() as u32;
    [&header[..], &clouds.starts, &clouds.positions(tile), &clouds.strides].concat()
}

/// A search of the shard that holds these points. `query_starts` is the search's own. If the host
/// finishes, `frame` is that of the rows which the device holds.
pub(crate) fn encode_search(
    search: &Search<'_>,
    points: Range<usize>,
    clouds: &ShardClouds,
    query_starts: &[u32],
    frame: Option<&Frame>,
) -> Vec<u32> {
    let queries = query_starts[query_starts.len() - 1] as usize;
    let mut words = encode_clouds(clouds, 1);
    words[Header::FirstPointIndex as usize] = points.start as u32;
    words[Header::SkipsSelf as usize] = search.skips_self.into();
    append(&mut words, Header::QueryStartsAt, query_starts);
    match search.indices {
        QueryIndices::From(first) => words[Header::FirstQueryIndex as usize] = first as u32,
        QueryIndices::Listed(list) => append(&mut words, Header::QueryIndicesAt, &list[..queries]),
    }
    for (labels, queries_at, points_at) in [
        (search.same_label, Header::SameQueryLabelsAt, Header::SamePointLabelsAt),
        (search.other_labels, Header::OtherQueryLabelsAt, Header::OtherPointLabelsAt),
    ] {
        let Some(labels) = labels else { continue };
        let own = (0..queries).map(|row| labels.queries[search.query_index(row)]);
        append(&mut words, queries_at, &own.collect::<Vec<_>>());
        append(&mut words, points_at, &labels.points[points.clone()]);
    }
    if let Some(mask) = search.mask {
        append(&mut words, Header::MaskAt, &to_bits(&mask[points]));
    }
    if let Some(address) = search.addressed.mask {
        append_address(&mut words, Header::MaskAt, address);
    }
    if let Some((rule, [of_points, of_queries])) = search.addressed.labels {
        let (points_at, queries_at) = match rule {
            LabelRule::Same => (Header::SamePointLabelsAt, Header::SameQueryLabelsAt),
            LabelRule::Other => (Header::OtherPointLabelsAt, Header::OtherQueryLabelsAt),
        };
        append_address(&mut words, points_at, of_points);
        append_address(&mut words, queries_at, of_queries);
    }
    if let Some(hook) = search.post_hook {
        append(&mut words, Header::HookDataAt, &hook.words());
    }
    match frame {
        _ if !search.wraps() => {}
        None => append(&mut words, Header::BoxAt, search.box_lengths),
        // As `framed_length` in `pruned/query.cl`.
        Some(Frame { scale, .. }) => {
            let framed = |&length: &f64| match length.is_finite() {
                true => ((length * scale) as f32).min(FRAME_LIMIT / 2.0),
                false => f32::INFINITY,
            };
            append(
                &mut words,
                Header::BoxAt,
                &Vec::from_iter(search.box_lengths.iter().map(framed)),
            );
        }
    }
    if let Some(listed) = search.listed {
        append_listed(&mut words, listed, (0..queries).map(|row| search.query_index(row)));
    }
    words
}

/// For the queries with these indices of the caller's. It comes last, since it may be long.
fn append_listed(words: &mut Vec<u32>, listed: Listed<'_>, queries: impl Iterator<Item = usize>) {
    let width = listed.width();
    words[Header::ListedWidth as usize] = width as u32;
    match listed {
        Listed::Shared(rows) => return append(words, Header::ListedAt, rows),
        Listed::Addressed { address, .. } => append_address(words, Header::ListedAt, address),
        Listed::Own(_) => {
            words[Header::ListedAt as usize] = words.len() as u32;
            words.reserve_exact(queries.size_hint().0 * width);
            for rows in queries.map(|query| listed.of(query)) {
                words.extend_from_slice(rows);
                words.resize(words.len() + width - rows.len(), NO_ROW);
            }
        }
    }
    words[Header::ListedStride as usize] = width as u32;
}

/// Eight entries to a byte, from its lowest bit.
fn to_bits(mask: &[bool]) -> Vec<u8> {
    let (eights, rest) = bytemuck::cast_slice::<_, u8>(mask).as_chunks::<8>();
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    let mut bits = vec![0; eights.len() + 1];
    let (whole, ending) = bits.split_at_mut(eights.len());
    for (bytes, eights) in [(whole, eights), (ending, &[last][..])] {
        vectorised(
            #[inline(always)]
            |_| {
                for (byte, &eight) in bytes.iter_mut().zip(eights) {
                    // The product gathers the lowest bit of each byte into the top byte.
                    *byte =
                        (u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
                }
            },
        );
    }
    bits
}

/// Adds the address of a table that lies elsewhere on the device.
fn append_address(words: &mut Vec<u32>, pointer: Header, address: u64) {
    append(words, pointer, &[address]);
    words[pointer as usize] |= ADDRESSED;
}

fn append<T: bytemuck::NoUninit>(words: &mut Vec<u32>, pointer: Header, table: &[T]) {
    words[pointer as usize] = add_table(words, table);
}

/// Adds a table at the next multiple of eight bytes, and gives the word at which it starts.
pub(super) fn add_table<T: bytemuck::NoUninit>(words: &mut Vec<u32>, table: &[T]) -> u32 {
    let (start, bytes) = (words.len().next_multiple_of(2), bytemuck::cast_slice(table));
    words.resize(start + bytes.len().div_ceil(4), 0);
    bytemuck::cast_slice_mut::<_, u8>(&mut words[start..])[..bytes.len()].copy_from_slice(bytes);
    start as u32
}
