//! The compact copies that strategies screen. `cl/pack.cl` makes them.

use crate::frame::FRAME_LIMIT;

/// The type of a packed coordinate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    F32,
    F16,
    I8,
}

impl Format {
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 => 2,
            Self::I8 => 1,
        }
    }

    /// Coordinates in a unit.
    pub fn unit(self) -> usize {
        match self {
            Self::F32 => 1,
            Self::F16 => 8,
            Self::I8 => 4,
        }
    }

    /// What a framed value of 1 becomes. f16 keeps room above for points a thousand times as far.
    pub fn gain(self) -> f32 {
        match self {
            Self::F32 => 1.0,
            Self::F16 => 64.0,
            Self::I8 => 127.0,
        }
    }

    /// The bits of a bias with which a point never reaches a cutoff.
    pub fn never(self) -> u32 {
        match self {
            Self::F32 | Self::F16 => f32::NEG_INFINITY.to_bits(),
            Self::I8 => (-1_i32 << 30).cast_unsigned(),
        }
    }

    /// The parameters of `pack.cl`.
    pub fn defines(self) -> [(&'static str, String); 5] {
        let (name, limit) = match self {
            Self::F32 => ("FORMAT_F32", FRAME_LIMIT),
            Self::F16 => ("FORMAT_F16", half::f16::MAX.to_f32()),
            Self::I8 => ("FORMAT_I8", 127.0),
        };
        [
            (name, String::new()),
            ("UNIT", self.unit().to_string()),
            ("GAIN", format!("{:e}f", self.gain())),
            ("LIMIT", format!("{limit:e}f")),
            ("NEVER", format!("{}u", self.never())),
        ]
    }
}

/// How rows are packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub format: Format,
    /// Rows in a tile.
    pub tile: usize,
    /// The dimensions, padded with zeros as the kernel needs.
    pub columns: usize,
}

impl Layout {
    pub fn units(&self) -> usize {
        self.columns / self.format.unit()
    }

    pub fn row_bytes(&self) -> usize {
        self.columns * self.format.bytes()
    }

    /// The sizes of the packed values, the facts and the biases of so many rows.
    pub fn buffer_sizes(&self, rows: usize) -> [usize; 3] {
        let padded = rows.next_multiple_of(self.tile);
        [padded * self.row_bytes(), padded * 16, padded * 4]
    }
}
