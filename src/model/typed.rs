//! The way back from rows of any type to an array of the caller's type.

use ndarray::{Array2, ArrayView2};

use super::error::{Error, Result};
use super::points::{Element, ElementType, Points, zeroed};

impl ElementType {
    pub const ALL: [Self; 5] = [Self::F32, Self::F64, Self::F16, Self::U8, Self::I8];

    pub fn of<T: Element>() -> Self {
        Points::from(ArrayView2::from(&[[T::zeroed()]])).element_type()
    }

    /// As Rust spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::F16 => "f16",
            Self::U8 => "u8",
            Self::I8 => "i8",
            Self::Bf16 => "bf16",
        }
    }

    /// Writes the bytes of the nearest value.
    pub fn store(self, value: f64, to: &mut [u8]) {
        match self {
            Self::F64 => to.copy_from_slice(&value.to_ne_bytes()),
            Self::F32 => to.copy_from_slice(&(value as f32).to_ne_bytes()),
            Self::F16 => to.copy_from_slice(&half::f16::from_f64(value).to_ne_bytes()),
            Self::Bf16 => to.copy_from_slice(&half::bf16::from_f64(value).to_ne_bytes()),
            Self::U8 => to[0] = value as u8,
            Self::I8 => to[0] = (value as i8).cast_unsigned(),
        }
    }

    pub fn check_is<T: Element>(self) -> Result<()> {
        let (own, asked) = (self.name(), Self::of::<T>().name());
        match own == asked {
            true => Ok(()),
            false => Err(Error::invalid(format!("the points are {own}, and not {asked}"))),
        }
    }
}

impl Points<'_> {
    pub(crate) fn to_array<T: Element>(self) -> Result<Array2<T>> {
        self.element_type().check_is::<T>()?;
        let mut copy = zeroed::<T>(self.rows(), self.columns())?;
        self.copy_to(bytemuck::cast_slice_mut(copy.as_slice_mut().unwrap_or_default()));
        Ok(copy)
    }
}
