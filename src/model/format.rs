//! The packed copies that strategies screen. `cl/pack.cl` makes them.

use super::finisher::Finisher;
use super::frame::FRAME_LIMIT;
use super::metric::definition::Scaling;
use super::space::Space;

/// The type of a packed coordinate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    F32,
    F16,
    I8 {
        unit: usize,
        /// Is added to the queries, for an instruction that takes them as unsigned.
        query_offset: u8,
        /// The largest magnitude: 127, or less for an instruction whose sums could saturate.
        limit: u8,
    },
    /// Rows of bits as they are. A column is a byte of them.
    Bits {
        unit: usize,
    },
}

impl Format {
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 => 2,
            Self::I8 { .. } | Self::Bits { .. } => 1,
        }
    }

    /// Coordinates in a unit.
    pub fn unit(self) -> usize {
        match self {
            Self::F32 => 1,
            Self::F16 => 8,
            Self::I8 { unit, .. } | Self::Bits { unit } => unit,
        }
    }

    /// What a framed value of 1 becomes. f16 keeps room above for points a thousand times as far.
    pub fn gain(self) -> f32 {
        match self {
            Self::F32 | Self::Bits { .. } => 1.0,
            Self::F16 => 64.0,
            Self::I8 { limit, .. } => limit.into(),
        }
    }

    /// The bits of a bias with which a point never reaches a cutoff.
    pub fn never(self) -> u32 {
        match self {
            Self::F32 | Self::F16 => f32::NEG_INFINITY.to_bits(),
            Self::I8 { .. } | Self::Bits { .. } => (-1_i32 << 30).cast_unsigned(),
        }
    }

    /// The columns of padding that it takes to hold a point's bias, as in `pack.cl`.
    pub fn bias_columns(self) -> usize {
        match self {
            Self::F32 | Self::F16 => 4,
            Self::I8 { .. } => 16,
            Self::Bits { .. } => 0,
        }
    }

    /// Where packed values are clamped.
    pub fn limit(self) -> f32 {
        match self {
            Self::F32 | Self::Bits { .. } => FRAME_LIMIT,
            Self::F16 => half::f16::MAX.to_f32(),
            Self::I8 { limit, .. } => limit.into(),
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::I8 { .. } | Self::Bits { .. })
    }

    pub fn is_bits(self) -> bool {
        matches!(self, Self::Bits { .. })
    }

    /// What a scan of int8 takes in this space, if it can also count bits. A device without fp64 holds framed rows, whose
    /// bits it can tell only if they have not been scaled.
    pub fn or_bits(self, space: Space, finisher: Finisher) -> Self {
        let is_scaled = space.metric.definition().scaling != Scaling::None;
        match self {
            Self::I8 { unit, .. }
                if space.is_on_bits() && (finisher == Finisher::Device || !is_scaled) =>
            {
                Self::Bits { unit }
            }
            _ => self,
        }
    }

    /// The columns that hold a row of this space.
    pub fn columns(self, space: Space) -> usize {
        if self.is_bits() { space.columns } else { space.dimensions() }
    }

    /// Whether a device also bounds its pairs by the rows' leans. Finer formats leave too few
    /// candidates for that to matter, and with an offset, packing needs their place.
    pub fn knows_leans(self) -> bool {
        matches!(self, Self::I8 { query_offset: 0, .. })
    }

    /// The parameters of `pack.cl`.
    pub fn defines(self) -> [(&'static str, String); 6] {
        let (name, query_offset) = match self {
            Self::F32 => ("FORMAT_F32", 0),
            Self::F16 => ("FORMAT_F16", 0),
            Self::I8 { query_offset, .. } => ("FORMAT_I8", query_offset),
            Self::Bits { .. } => ("FORMAT_BITS", 0),
        };
        [
            (name, String::new()),
            ("UNIT", self.unit().to_string()),
            ("GAIN", format!("{:e}f", self.gain())),
            ("LIMIT", format!("{:e}f", self.limit())),
            ("QUERY_OFFSET", query_offset.to_string()),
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
    /// The columns that the scan sums in one run, if it starts again from zero after each.
    pub run: Option<usize>,
    /// Whether points hold their own biases, if [enough](Format::bias_columns) columns pad them.
    /// It needs a scan that sums the products of all columns, with no offset in the queries.
    pub holds_biases: bool,
}

impl Layout {
    /// Rows whose products are summed in one run.
    pub fn new(format: Format, tile: usize, columns: usize) -> Self {
        Self { format, tile, columns, run: None, holds_biases: false }
    }

    /// The most roundings that a term of a score or of a norm passes through.
    pub fn additions(&self) -> usize {
        // Packing adds up each unit, then the units, and then the shares of up to 64 work-items.
        let in_norm = self.format.unit() + self.units() + 64;
        match self.run {
            // Every sum of their squares is a whole number that f32 holds.
            _ if self.format.is_integer() && self.columns * 127 * 127 < 1 << 24 => 0,
            _ if self.format.is_integer() => in_norm.min(self.columns),
            Some(run) => (run + self.columns / run).max(in_norm),
            None => self.columns,
        }
    }

    pub fn units(&self) -> usize {
        self.columns / self.format.unit()
    }

    pub fn row_bytes(&self) -> usize {
        self.columns * self.format.bytes()
    }

    /// The sizes of the packed values, the facts, the biases and the spread of a shard.
    pub fn buffer_sizes(&self, Capacity { rows, clouds }: Capacity) -> [usize; 4] {
        let padded = (rows + clouds * (self.tile - 1)) / self.tile * self.tile;
        [padded * self.row_bytes(), padded * 16, padded * 4, 8]
    }
}

/// What a shard has room for: so many rows, which are parts of so many clouds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    pub rows: usize,
    pub clouds: usize,
}
