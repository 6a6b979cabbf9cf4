//! Unpacks compressed data, within limits that keep a small file from filling the memory.

use std::io::{self, Read};

use anyhow::{Context, Result, ensure};
use flate2::bufread::MultiGzDecoder;
use memmap2::MmapMut;

use super::matrix::Bytes;
use crate::device::host_memory_left;

/// Any file may unpack to this size.
const HARMLESS_BYTES: u64 = 256 << 20;
/// Real points shrink about tenfold at best, unless nearly all their values are equal.
const MOST_GROWTH: u64 = 100;

fn most_unpacked(file_bytes: usize) -> u64 {
    (file_bytes as u64).saturating_mul(MOST_GROWTH).max(HARMLESS_BYTES)
}

/// The bytes of an array, or the most that can be counted.
pub fn bytes_of(shape: &[u64], value_bytes: usize) -> u64 {
    shape.iter().fold(value_bytes as u64, |bytes, &length| bytes.saturating_mul(length))
}

pub fn check_growth(file_bytes: usize, unpacked: u64) -> Result<()> {
    ensure!(
        unpacked <= most_unpacked(file_bytes),
        "its {file_bytes} bytes unpack to more than {} MiB and more than {MOST_GROWTH} times their \
         size, which is past the limit; if the file is sound, save the points as .npy",
        HARMLESS_BYTES >> 20
    );
    check_memory(unpacked)
}

/// The search needs memory too, so the points may take only half.
pub fn check_memory(bytes: u64) -> Result<()> {
    let left = host_memory_left().unwrap_or(u64::MAX);
    ensure!(
        bytes <= left / 2,
        "the points would take {} MiB, which is more than half of the {} MiB of memory that is \
         left; one .npy or .fbin file is searched where it lies",
        bytes >> 20,
        left >> 20
    );
    Ok(())
}

/// Zeros that are aligned for any type, and that take no memory until they are written.
pub fn zeroed(bytes: u64) -> Result<MmapMut> {
    check_memory(bytes)?;
    MmapMut::map_anon(bytes.try_into()?).with_context(|| format!("no room for {bytes} bytes"))
}

/// All of a stream that is said to unpack to `length` bytes.
pub fn unpack(mut stream: impl Read, file_bytes: usize, length: u64) -> Result<Bytes> {
    check_growth(file_bytes, length)?;
    let mut unpacked = zeroed(length)?;
    // A checksum is compared only when the end is read.
    let extra = stream.read_exact(&mut unpacked).and_then(|()| stream.read(&mut [0]));
    ensure!(extra.context("the file is damaged")? == 0, "it unpacks to more than it promises");
    Ok(Box::new(unpacked))
}

/// Gzip gives no length that can be trusted, so a first pass counts the bytes and keeps none.
pub fn gunzip(file: &[u8]) -> Result<Bytes> {
    let mut counted = MultiGzDecoder::new(file).take(most_unpacked(file.len()).saturating_add(1));
    let length = io::copy(&mut counted, &mut io::sink());
    let length = length.context("not a gzip file, or a damaged one")?;
    unpack(MultiGzDecoder::new(file), file.len(), length)
}
