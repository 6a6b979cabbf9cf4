//! Takes memory whose size comes from a file, so that too little of it is an error.

use anyhow::{Context, Result, ensure};
use memmap2::MmapMut;

use crate::device::host_memory_left;

/// Asking the system what is left takes longer than filling so much.
const UNCHECKED_BYTES: u64 = 256 << 10;

/// The bytes of an array, or the most that can be counted.
pub fn bytes_of(shape: &[u64], value_bytes: usize) -> u64 {
    shape.iter().fold(value_bytes as u64, |bytes, &length| bytes.saturating_mul(length))
}

/// The search needs memory too, so what is read may take only half. This also guards the other
/// crates, which abort if they get none.
pub fn check_memory(bytes: u64) -> Result<()> {
    let left = (bytes > UNCHECKED_BYTES).then(host_memory_left).flatten().unwrap_or(u64::MAX);
    ensure!(
        bytes <= left / 2,
        "it would take {} MiB, which is more than half of the {} MiB of memory that is left",
        bytes.div_ceil(1 << 20),
        left >> 20
    );
    Ok(())
}

/// Zeros that are aligned for any type, and that take no memory until they are written.
pub fn zeroed(bytes: u64) -> Result<MmapMut> {
    check_memory(bytes).context(
        "cannot copy the points, though one .npy or .fbin file is searched where it lies",
    )?;
    MmapMut::map_anon(bytes.try_into()?).with_context(|| format!("no room for {bytes} bytes"))
}

/// An empty list with room for an array of this shape.
pub fn room_for<T>(shape: &[usize]) -> Result<Vec<T>> {
    let count = shape.iter().fold(1, |count: usize, &length| count.saturating_mul(length));
    let mut list = Vec::new();
    check_memory(bytes_of(&[count as u64], size_of::<T>()))
        .and_then(|()| Ok(list.try_reserve_exact(count)?))
        .with_context(|| format!("no room for {shape:?} values"))?;
    Ok(list)
}

/// A list of so many copies of a value.
pub fn filled<T: Clone>(shape: &[usize], value: T) -> Result<Vec<T>> {
    let mut list = room_for(shape)?;
    list.resize(shape.iter().product(), value);
    Ok(list)
}
