//! NumPy's `.npz`: a zip archive with a `.npy` file for each array.

use std::io::{Cursor, Read};

use anyhow::{Context, Result};
use zip::ZipArchive;

use super::format::{Format, ReadOnly};
use super::matrix::Bytes;
use super::npy::{self, Npy};
use super::part::Part;
use super::table::Table;
use super::{arrays, unpack};

/// More than the header of any plain array takes.
const HEADER_BYTES: u64 = 4096;

pub struct Npz;

impl ReadOnly for Npz {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        let archive = ZipArchive::new(Cursor::new(&file[..]));
        let mut archive = archive.context("not a .npz file, or a damaged one")?;
        let mut arrays = Vec::new();
        for position in 0..archive.len() {
            let member = archive.by_index(position)?;
            let Some(name) = member.name()?.strip_suffix(".npy").map(str::to_owned) else {
                continue;
            };
            let mut start = Vec::new();
            member.take(HEADER_BYTES).read_to_end(&mut start).context("the file is damaged")?;
            // An array of another kind is at fault only if it is the one that is asked for.
            arrays.push((name, npy::shape_of(&start).unwrap_or_default()));
        }
        let name = arrays::choose(&arrays, part.array)?;
        let member = archive.by_name(&format!("{name}.npy"))?;
        let length = member.size();
        Npy.read_points(unpack::unpack(member, file.len(), length)?, part.columns)
    }
}
