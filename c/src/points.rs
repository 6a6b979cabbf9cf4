//! Points and queries, in the caller's memory or in the caller's buffer.

use std::ffi::c_void;

use clknn::{f16, DevicePoints, Input};

use crate::arguments::{borrow, create, release, table};
use crate::engine::Engine;
use crate::opencl::{retain_buffer, CallersBuffer};
use crate::status::{Failure, Status};

/// The type of a coordinate.
pub type ElementType = i32;

/// float
pub const CLKNN_F32: ElementType = 1;
/// double
pub const CLKNN_F64: ElementType = 2;
/// An IEEE 754 half, such as cl_half.
pub const CLKNN_F16: ElementType = 3;
/// uint8_t, which is eight bits under the metrics "hamming" and "jaccard".
pub const CLKNN_U8: ElementType = 4;
/// int8_t
pub const CLKNN_I8: ElementType = 5;

/// Evaluates `$body` with `$type` as the Rust type that `$element` names.
macro_rules! with_element {
    ($element:expr, $type:ident => $body:expr) => {
        with_element!($element, $type => $body;
            CLKNN_F32 f32, CLKNN_F64 f64, CLKNN_F16 f16, CLKNN_U8 u8, CLKNN_I8 i8)
    };
    ($element:expr, $type:ident => $body:expr; $($name:ident $rust_type:ty),*) => {
        match $element {
            $($name => {
                type $type = $rust_type;
                Ok($body)
            })*
            other => Err(Failure::invalid(format!(
                "`element_type` is {other}; choose from {}",
                [$(stringify!($name)),*].join(", ")
            ))),
        }
    };
}

/// Points or queries, one to a row. It refers to your values, and is not a copy of them.
pub enum Points {
    /// The caller keeps the values for as long as it uses the handle, which no lifetime can say.
    Host(clknn::Points<'static>),
    Buffer(DevicePoints),
}

impl Points {
    pub(crate) fn input(&self) -> Input<'_> {
        match self {
            Self::Host(points) => (*points).into(),
            Self::Buffer(points) => points.into(),
        }
    }

    pub(crate) fn rows(&self) -> usize {
        match self {
            Self::Host(points) => points.rows(),
            Self::Buffer(points) => points.rows(),
        }
    }
}

/// Takes `rows` x `columns` values in your memory, which lie row after row, as points or queries.
///
/// The values must stay there unchanged until you release the points. An index copies what it needs.
#[no_mangle]
pub unsafe extern "C" fn clknn_points_from_host(
    values: *const c_void,
    element_type: ElementType,
    rows: usize,
    columns: usize,
    points: *mut *mut Points,
) -> Status {
    // SAFETY: the caller vouches for the pointers, and `table` checks the size and the alignment.
    unsafe {
        create(points, "points", || {
            with_element!(element_type, T => {
                let values = table(values.cast::<T>(), (rows, columns), "values")?;
                Points::Host(clknn::Points::from_slice(values.as_ref(), columns)?)
            })
        })
    }
}

/// Takes the first `rows` x `columns` values of your cl_mem, which it retains, as points or queries.
///
/// The engine must come from clknn_engine_from_queue, and this waits for every command on that
/// queue. An index shares the buffer. Do not write to these rows until you have released the
/// points and every index that was built from them.
#[no_mangle]
pub unsafe extern "C" fn clknn_points_from_buffer(
    engine: *const Engine,
    buffer: *mut CallersBuffer,
    element_type: ElementType,
    rows: usize,
    columns: usize,
    points: *mut *mut Points,
) -> Status {
    // SAFETY: the caller vouches for the pointers, and leaves the rows alone as `wrap` requires.
    unsafe {
        create(points, "points", || {
            let (engine, buffer) = (borrow(engine, "engine")?, retain_buffer(buffer, "buffer")?);
            with_element!(element_type, T => {
                Points::Buffer(engine.0.wrap::<T>(&buffer, (rows, columns), &[])?)
            })
        })
    }
}

/// Releases points, or does nothing for NULL. An index that was built from them stays usable.
#[no_mangle]
pub unsafe extern "C" fn clknn_points_release(points: *mut Points) -> Status {
    // SAFETY: the caller gives the handle up.
    unsafe { release(points) }
}
