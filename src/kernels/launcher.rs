//! Turns a kernel's signature into a struct whose fields are its arguments.

use crate::compute::{Arg, Buffer};

/// A value that a kernel takes, or several that a macro of parameters stands for.
pub(super) trait Argument {
    fn add_to<'a>(&'a self, args: &mut Vec<Arg<'a>>);
}

impl Argument for &Buffer {
    fn add_to<'a>(&'a self, args: &mut Vec<Arg<'a>>) {
        args.push(Arg::Buffer(self));
    }
}

/// A `uint`. The limits on rows, dimensions and shards keep each size within 32 bits.
impl Argument for usize {
    fn add_to<'a>(&'a self, args: &mut Vec<Arg<'a>>) {
        debug_assert!(u32::try_from(*self).is_ok());
        args.push(Arg::U32(*self as u32));
    }
}

macro_rules! arguments {
    ($($type:ty => $convert:expr;)*) => {$(
        impl Argument for $type {
            fn add_to<'a>(&'a self, args: &mut Vec<Arg<'a>>) {
                args.push($convert(*self));
            }
        }
    )*};
}

arguments! {
    u32 => Arg::U32;
    u64 => Arg::U64;
    f32 => Arg::F32;
    bool => |flag| Arg::U32(u32::from(flag));
    // As its bits in a `ulong`, which a device without fp64 can also take.
    f64 => |value| Arg::U64(f64::to_bits(value));
    [f32; 8] => Arg::F32x8;
}

/// Declares kernels. Their fields have the names and the order of the parameters in OpenCL C,
/// which a test checks. A macro of parameters is declared as a kernel is, and can then be a field.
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
                let mut args = Vec::with_capacity(32);
                $crate::kernels::launcher::Argument::add_to(self, &mut args);
                args
            }
        }

        impl $crate::kernels::launcher::Argument for $type<'_> {
            fn add_to<'a>(&'a self, args: &mut Vec<$crate::compute::Arg<'a>>) {
                $($crate::kernels::launcher::Argument::add_to(&self.$field, args);)*
            }
        }
    )*};
}
pub(super) use kernels;
