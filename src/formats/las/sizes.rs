//! Checks the sizes for which the crates allocate before they read what is counted.

use anyhow::{Context, Result, ensure};
use las::raw::Header;

use crate::formats::layout::bits_of;

const IS_COMPRESSED: u8 = 0x80;
const LENGTH_IN_EXTENDED_RECORD: u64 = 20;
const COUNT_IN_CHUNK_TABLE: u64 = 4;

/// The point formats of LAS 1.4, each with the bytes of a point and the layers that they compress to.
const LAYERED: [(u8, u64, u64); 5] =
    [(6, 30, 9), (7, 36, 10), (8, 38, 11), (9, 59, 10), (10, 67, 12)];

fn integer_at(file: &[u8], start: u64, size: usize) -> Option<u64> {
    let bytes = file.get(usize::try_from(start).ok()?..)?.get(..size)?;
    Some(bits_of(bytes, false))
}

pub fn check(file: &[u8], header: &Header) -> Result<()> {
    let fits = |count: Option<u64>| count.is_none_or(|count| count <= file.len() as u64);
    if let Some(records) = header.evlr {
        let place = records.start_of_first_evlr.saturating_add(LENGTH_IN_EXTENDED_RECORD);
        ensure!(fits(integer_at(file, place, 8)), "an extended record is longer than the file");
    }
    if header.point_data_record_format & IS_COMPRESSED == 0 {
        return Ok(());
    }
    let start = u64::from(header.offset_to_point_data);
    // A writer that cannot seek leaves the table's place at the end of the file.
    let table = integer_at(file, start, 8).filter(|&at| at.cast_signed() > start.cast_signed());
    let table = table.or_else(|| integer_at(file, file.len() as u64 - 8, 8));
    let chunks = table.and_then(|at| integer_at(file, at.saturating_add(COUNT_IN_CHUNK_TABLE), 4));
    ensure!(fits(chunks), "it counts more chunks than it has bytes");
    check_layers(file, header, start + 8).context("its compressed points run past its end")
}

/// A chunk is a plain point, the number of points, the size of each layer, and then the layers.
fn check_layers(file: &[u8], header: &Header, mut chunk: u64) -> Option<()> {
    let format = header.point_data_record_format & !IS_COMPRESSED;
    let Some(&(_, usual_bytes, layers)) = LAYERED.iter().find(|(known, ..)| *known == format)
    else {
        return Some(());
    };
    let point_bytes = u64::from(header.point_data_record_length);
    // Each extra byte is a layer of its own.
    let layers = layers + point_bytes.saturating_sub(usual_bytes);
    let wide_count = header.large_file.map_or(0, |counts| counts.number_of_point_records);
    let mut points_left = wide_count.max(header.number_of_point_records.into());
    while points_left > 0 {
        let word = |nth: u64| integer_at(file, chunk + point_bytes + 4 * nth, 4);
        points_left = points_left.saturating_sub(word(0)?);
        chunk += point_bytes + 4 * (1 + layers) + (1..=layers).map(word).sum::<Option<u64>>()?;
    }
    (chunk <= file.len() as u64).then_some(())
}
