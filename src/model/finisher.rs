//! Who does a device's f64 work.

use super::limits::Limits;
use super::points::ElementType;
use super::space::Space;

/// This is the one place where a device's fp64 decides anything about a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Finisher {
    /// The device holds the caller's own values, and writes the results.
    Device,
    /// The device holds framed f32 rows and only screens. The host keeps the caller's values.
    Host,
}

impl Finisher {
    pub fn of(limits: &Limits) -> Self {
        if limits.fp64 { Self::Device } else { Self::Host }
    }

    /// The type in which the device holds rows of the caller's type.
    pub fn held_element(self, element: ElementType) -> ElementType {
        match self {
            Self::Device => element,
            Self::Host => ElementType::F32,
        }
    }

    /// The size on the device of a row of the caller's type.
    pub fn row_bytes(self, space: Space, element: ElementType) -> usize {
        match self {
            Self::Device => space.columns * element.bytes(),
            Self::Host => space.dimensions() * 4,
        }
    }
}
