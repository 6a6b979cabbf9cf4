//! Unpacks the chunks of layout version 5, which HDF5 2 writes for `libver="latest"` with a filter.
//!
//! `hdf5_pure` knows all else about such a dataset. `hdf5_reader` cannot take its place, since that
//! has no LZF, and takes bfloat16 and other unusual types for the usual ones of their size.

use anyhow::{Result, ensure};
use hdf5_reader::{Hdf5File, OpenOptions};

use crate::formats::memory::{bytes_of, zeroed};
use crate::formats::unpack::check_growth;
use crate::formats::window::Window;

pub const LAYOUT_VERSION: u8 = 5;

/// All the values of a dataset, which take `length` bytes.
pub fn unpack(file: &Window, name: &str, length: u64, value_bytes: usize) -> Result<Window> {
    let options = OpenOptions::default().with_chunk_cache_bytes(0);
    let dataset = Hdf5File::from_owner(file.clone(), options)?.dataset(name)?;
    let chunk = Vec::from_iter(dataset.chunks().into_iter().flatten().map(u64::from));
    check_growth(file.len(), length.max(bytes_of(&chunk, value_bytes)))?;
    ensure!(dataset.raw_byte_len()? as u64 == length, "the file is damaged");
    let mut values = zeroed(length)?;
    dataset.read_raw_bytes_into(&mut values)?;
    Ok(Window::whole(Box::new(values)))
}
