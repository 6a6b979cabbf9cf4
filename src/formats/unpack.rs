//! Unpacks compressed data, within limits that keep a small file from filling the memory.

use std::io::{self, Read};

use anyhow::{Context, Result, ensure};
use flate2::bufread::MultiGzDecoder;

use super::matrix::Bytes;
use super::memory::{check_memory, zeroed};

/// Any file may unpack to this size.
const HARMLESS_BYTES: u64 = 256 << 20;
/// Real points shrink about tenfold at best, unless nearly all their values are equal.
const MOST_GROWTH: u64 = 100;

fn most_unpacked(file_bytes: usize) -> u64 {
    (file_bytes as u64).saturating_mul(MOST_GROWTH).max(HARMLESS_BYTES)
}

pub fn check_growth(file_bytes: usize, unpacked: u64) -> Result<()> {
    ensure!(
        unpacked <= most_unpacked(file_bytes),
        "its {file_bytes} bytes unpack to more than {} MiB and more than {MOST_GROWTH} times their \
         size, which is past the limit; if the file is sound, save the points as .npy",
        HARMLESS_BYTES >> 20
    );
    check_memory(unpacked)
        .context("cannot unpack it, though one .npy or .fbin file is searched where it lies")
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
