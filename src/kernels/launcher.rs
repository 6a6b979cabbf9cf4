//! Turns a kernel's signature into a struct whose fields are its arguments.

use crate::compute::{Arg, Buffer};

/// A value that a kernel takes.
pub(super) trait Argument {
    fn arg(&self) -> Arg<'_>;
}

impl Argument for &Buffer {
    fn arg(&self) -> Arg<'_> {
        Arg::Buffer(self)
    }
}

/// A `uint`. The limits on rows, dimensions and shards keep each size within 32 bits.
impl Argument for usize {
    fn arg(&self) -> Arg<'_> {
        debug_assert!(u32::try_from(*self).is_ok());
        Arg::U32(*self as u32)
    }
}

macro_rules! arguments {
    ($($type:ty => $convert:expr;)*) => {$(
        impl Argument for $type {
            fn arg(&self) -> Arg<'_> {
                $convert(*self)
            }
        }
    )*};
}

arguments! {
    u32 => Arg::U32;
    u64 => Arg::U64;
    bool => |flag| Arg::U32(u32::from(flag));
    // As its bits in a `ulong`, which a device without fp64 can also take.
    f64 => |value| Arg::U64(f64::to_bits(value));
    [f32; 8] => Arg::F32x8;
}

/// Declares kernels. Their fields have the names and the order of the parameters in OpenCL C,
/// which a test checks.
macro_rules! kernels {
    ($($(#[$meta:meta])* $type:ident = $name:literal { $($field:ident: $kind:ty,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy)]
        pub(crate) struct $type<'a> {
            $(pub $field: $kind,)*
        }

        impl $crate::compute::Kernel for $type<'_> {
            const NAME: &'static str = $name;

            fn args(&self) -> Vec<$crate::compute::Arg<'_>> {
                vec![$($crate::kernels::launcher::Argument::arg(&self.$field)),*]
            }
        }
    )*};
}
pub(super) use kernels;
