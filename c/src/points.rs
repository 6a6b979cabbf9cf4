//! Points and queries, in the caller's memory or in the caller's buffer.

use std::ffi::c_void;

use clknn::ndarray::{ArrayView2, ShapeBuilder};
use clknn::{f16, DevicePoints, Element, Input};

use crate::arguments::{borrow, copy_of, create, release, required, table};
use crate::engine::Engine;
use crate::opencl::{retain_buffer, CallersBuffer};
use crate::status::{status_of, Failure, Outcome, Status};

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
pub struct Points {
    values: Values,
    /// Where each cloud starts, and then the number of rows, if they are a batch.
    pub(crate) offsets: Option<Vec<usize>>,
}

enum Values {
    /// The caller keeps the values for as long as it uses the handle, which no lifetime can say.
    Host(clknn::Points<'static>),
    Buffer(DevicePoints),
}

impl Points {
    fn new(values: Values) -> Self {
        Self { values, offsets: None }
    }

    pub(crate) fn input(&self) -> Input<'_> {
        match &self.values {
            Values::Host(points) => (*points).into(),
            Values::Buffer(points) => points.into(),
        }
    }

    pub(crate) fn rows(&self) -> usize {
        match &self.values {
            Values::Host(points) => points.rows(),
            Values::Buffer(points) => points.rows(),
        }
    }
}

/// # Safety
/// `values` is null, or each row's values are live for `'a`. What lies between the rows is never read.
unsafe fn strided<'a, T: Element>(
    values: *const T,
    (rows, columns): (usize, usize),
    stride_bytes: usize,
) -> Outcome<clknn::Points<'a>> {
    let (size, stride) = (size_of::<T>(), stride_bytes / size_of::<T>());
    if !stride_bytes.is_multiple_of(size) || stride < columns {
        return Err(Failure::invalid(format!(
            "`stride` is {stride_bytes} bytes, and must be a multiple of {size} that holds {columns} values"
        )));
    }
    let start = table(values, (rows, stride), "values")?.cast::<T>();
    if rows == 0 || columns == 0 {
        return Ok(clknn::Points::from_slice::<T>(&[], columns)?);
    }
    // SAFETY: the caller vouches for the rows, and `table` has checked their extent and alignment.
    Ok(unsafe { ArrayView2::from_shape_ptr((rows, columns).strides((stride, 1)), start.as_ptr()) }
        .into())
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
                Points::new(Values::Host(clknn::Points::from_slice(values.as_ref(), columns)?))
            })
        })
    }
}

/// Like clknn_points_from_host, for rows that start `stride` bytes apart, as in an array of structs.
#[no_mangle]
pub unsafe extern "C" fn clknn_points_from_host_strided(
    values: *const c_void,
    element_type: ElementType,
    rows: usize,
    columns: usize,
    stride: usize,
    points: *mut *mut Points,
) -> Status {
    // SAFETY: the caller vouches for the pointers.
    unsafe {
        create(points, "points", || {
            with_element!(element_type, T => {
                Points::new(Values::Host(strided(values.cast::<T>(), (rows, columns), stride)?))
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
                Points::new(Values::Buffer(engine.0.wrap::<T>(&buffer, (rows, columns), &[])?))
            })
        })
    }
}

/// Makes the points a batch, in which cloud i is the rows from `offsets[i]` to before `offsets[i + 1]`.
///
/// It copies `clouds` + 1 offsets. Each cloud of queries is searched in its own cloud of points, and
/// indices are still rows of the whole.
#[no_mangle]
pub unsafe extern "C" fn clknn_points_set_clouds(
    points: *mut Points,
    offsets: *const usize,
    clouds: usize,
) -> Status {
    // SAFETY: the caller vouches for the pointers, and that no call is using the points.
    status_of(|| unsafe {
        let mut points = required(points, "points")?;
        points.as_mut().offsets =
            Some(copy_of(offsets, clouds.saturating_add(1), "offsets", |own| own)?);
        Ok(())
    })
}

/// Releases points, or does nothing for NULL. An index that was built from them stays usable.
#[no_mangle]
pub unsafe extern "C" fn clknn_points_release(points: *mut Points) -> Status {
    // SAFETY: the caller gives the handle up.
    unsafe { release(points) }
}
