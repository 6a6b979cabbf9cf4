//! NumPy's `.npz`: a zip archive with a `.npy` file for each array.

use std::io::{Cursor, Read};

use anyhow::{Context, Result};
use zip::ZipArchive;

use super::archive::{Archive, Shapes};
use super::array::Array;
use super::part::Part;
use super::window::Window;
use super::{npy, unpack};

/// More than any header of the format's first version takes.
const HEADER_BYTES: u64 = 1 << 17;

struct Npz {
    members: ZipArchive<Cursor<Window>>,
    file_bytes: usize,
}

pub fn open(file: Window) -> Result<Box<dyn Archive>> {
    let file_bytes = file.len();
    let members =
        ZipArchive::new(Cursor::new(file)).context("not a .npz file, or a damaged one")?;
    Ok(Box::new(Npz { members, file_bytes }))
}

impl Archive for Npz {
    fn shapes(&mut self) -> Result<Shapes> {
        let mut shapes = Vec::new();
        for position in 0..self.members.len() {
            let member = self.members.by_index(position)?;
            let Some(name) = member.name()?.strip_suffix(".npy").map(str::to_owned) else {
                continue;
            };
            let mut start = Vec::new();
            member.take(HEADER_BYTES).read_to_end(&mut start).context("the file is damaged")?;
            // An array of another kind is at fault only if it is the one that is asked for.
            let array = npy::parse(Box::new(start));
            shapes.push((name, array.map(|own| own.element.widen(own.shape)).unwrap_or_default()));
        }
        Ok(shapes)
    }

    fn array(&mut self, name: &str, _part: Part) -> Result<Option<Array>> {
        let Some(position) = self.members.index_for_name(&format!("{name}.npy")) else {
            return Ok(None);
        };
        let member = self.members.by_index(position)?;
        let length = member.size();
        npy::parse(unpack::unpack(member, self.file_bytes, length)?).map(Some)
    }
}
