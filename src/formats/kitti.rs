//! KITTI's scans: x, y, z and an intensity as float32 for each point, with no header.

use anyhow::{Result, ensure};

use super::array::{Array, Element};
use super::fields::{Field, Number};
use super::format::Format;
use super::layout::Scalar;
use super::matrix::Bytes;
use super::part::Part;
use super::table::Table;
use super::window::Window;

const NAMES: [&str; 4] = ["x", "y", "z", "intensity"];
const POINT_BYTES: usize = NAMES.len() * size_of::<f32>();

pub struct Kitti;

impl Format for Kitti {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        let length = file.len();
        ensure!(
            length.is_multiple_of(POINT_BYTES),
            "the file is cut short, or of another type: a KITTI scan has {POINT_BYTES} bytes for \
             each point, but this has {length} bytes"
        );
        let number = Some(Number::little(Scalar::F32));
        let field =
            |(name, offset): (&str, _)| Field { name: name.into(), number, offset, count: 1 };
        let fields = NAMES.into_iter().zip((0..).step_by(size_of::<f32>())).map(field).collect();
        let element = Element::Record { size: POINT_BYTES, fields };
        Array::new(Window::whole(file), element, vec![(length / POINT_BYTES) as u64])
            .into_table(part)
    }
}
