//! Memory whose size comes from the caller's input, with an error where Rust would abort.

use std::hint::black_box;

use crate::model::{Error, Result};

/// The small allocations that follow a large one cannot fail cleanly, so it must leave this much.
pub(super) const SPARE_BYTES: usize = 2 << 20;
const LARGE_BYTES: usize = 64 << 10;

/// Fails unless so many more bytes could be had.
pub(super) fn check_room(bytes: usize) -> Result<()> {
    // The compiler may leave out an allocation that nothing reads.
    let mut trial = Vec::<u8>::new();
    let had = trial.try_reserve_exact(bytes);
    black_box(trial);
    had.map_err(|_| Error::out_of_memory("the host has too little memory left"))
}

/// An empty vector with room for so many items.
pub(super) fn reserved<T>(length: usize) -> Result<Vec<T>> {
    let (mut items, bytes) = (Vec::new(), length.saturating_mul(size_of::<T>()));
    let no_room = |_| Error::out_of_memory(format!("the host has no room for {bytes} more bytes"));
    items.try_reserve_exact(length).map_err(no_room)?;
    if bytes >= LARGE_BYTES {
        check_room(SPARE_BYTES)?;
    }
    Ok(items)
}

/// There must be no more items than `most`.
pub(super) fn collected<T>(most: usize, items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let mut all = reserved(most)?;
    all.extend(items);
    Ok(all)
}
