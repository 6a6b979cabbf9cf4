//! What a metric has to say about itself. No part has a default.

use super::formula::Formula;
use crate::model::kernel_file::KernelFile;

/// Says why a finite row is refused, if it is. It accepts coordinates of a length from 1e-70 to 1e70.
type Objection = fn(&[f64]) -> Option<String>;

pub(crate) struct Definition {
    /// The same definition for devices. `cl/metric.cl` lists what it holds.
    pub kernel_file: KernelFile,
    pub form: RowForm,
    pub objection: Option<Objection>,
    /// How the host measures a pair. `formula!` makes one.
    pub formula: Formula,
    pub scaling: Scaling,
    pub norm: Norm,
    /// Rows of so many dimensions, at this distance or less, lie at most so far apart once placed.
    pub placed_length: fn(f64, usize) -> f64,
    /// Placed rows that lie at most so far apart are at this distance or less, but for its rounding.
    pub sure_length: fn(f64, usize) -> f64,
    /// Whether `pruned` serves it. Its sum must then be its norm's own sum over the stored rows.
    pub has_tree: bool,
}

/// What the caller's rows hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RowForm {
    Coordinates,
    /// Bits packed in `u8`, which are placed as zeros and ones.
    Bits,
    /// A latitude and a longitude, which are stored as a unit vector.
    Degrees,
}

/// What a row is multiplied by when it is placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scaling {
    None,
    UnitLength,
    /// Queries are cut down to a known length, and points stay as they are.
    ShortQueries,
}

/// The plain distance between placed rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Norm {
    Euclidean,
    Sum,
    Maximum,
    /// Minus the dot product.
    Product,
}
