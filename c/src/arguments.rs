//! Checks of the caller's pointers, and the making and releasing of handles.

use std::borrow::Cow;
use std::ffi::{c_char, CStr};
use std::ptr::{null_mut, NonNull};

use crate::status::{status_of, Failure, Outcome, Status};

/// `name` is the argument's, as the header has it.
pub(crate) fn required<T>(pointer: *const T, name: &str) -> Outcome<NonNull<T>> {
    match NonNull::new(pointer.cast_mut()) {
        None => Err(Failure::invalid(format!("`{name}` is null"))),
        Some(pointer) if pointer.is_aligned() => Ok(pointer),
        Some(_) => Err(Failure::invalid(format!(
            "`{name}` is misaligned: it must start at a multiple of {} bytes",
            align_of::<T>()
        ))),
    }
}

/// The values of a table that lies row after row. An empty one may be null, as an empty vector's is.
pub(crate) fn table<T>(
    start: *const T,
    (rows, columns): (usize, usize),
    name: &str,
) -> Outcome<NonNull<[T]>> {
    let most = isize::MAX.unsigned_abs() / size_of::<T>();
    let length = rows.checked_mul(columns).filter(|&length| length <= most).ok_or_else(|| {
        Failure::invalid(format!("`{name}` would be {rows} x {columns} values, which overflows"))
    })?;
    let start = if length == 0 { NonNull::dangling() } else { required(start, name)? };
    Ok(NonNull::slice_from_raw_parts(start, length))
}

/// A list with at most about a value for each point.
///
/// # Safety
/// `start` is null, or points to so many values.
pub(crate) unsafe fn copy_of<T: Copy, U>(
    start: *const T,
    count: usize,
    name: &str,
    convert: impl Fn(T) -> U,
) -> Outcome<Vec<U>> {
    let (values, limit, mut copy) =
        (table(start, (count, 1), name)?, clknn::MAX_POINTS, Vec::new());
    if count > limit {
        return Err(Failure::invalid(format!(
            "`{name}` has {count} values, past the limit of {limit}"
        )));
    }
    copy.try_reserve_exact(count)
        .map_err(|_| Failure::no_room_for(&format!("a copy of `{name}`")))?;
    // SAFETY: the caller vouches for the values.
    copy.extend(unsafe { values.as_ref() }.iter().copied().map(convert));
    Ok(copy)
}

/// # Safety
/// `handle` is null or live for `'a`.
pub(crate) unsafe fn borrow<'a, T>(handle: *const T, name: &str) -> Outcome<&'a T> {
    // SAFETY: the caller vouches for a handle that is not null.
    required(handle, name).map(|handle| unsafe { handle.as_ref() })
}

/// # Safety
/// `text` is null, or a string that ends in a zero and is live for `'a`.
pub(crate) unsafe fn optional_text<'a>(text: *const c_char) -> Option<Cow<'a, str>> {
    // SAFETY: the caller vouches for a string that is not null.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy())
}

/// Writes a new handle to `to`, or null if `make` fails.
///
/// # Safety
/// `to` is null or writable.
pub(crate) unsafe fn create<T>(
    to: *mut *mut T,
    name: &str,
    make: impl FnOnce() -> Outcome<T>,
) -> Status {
    status_of(|| {
        let to = required(to, name)?;
        // SAFETY: the caller vouches for `to`.
        let write = |handle| unsafe { to.write(handle) };
        write(null_mut());
        make().map(|made| write(Box::into_raw(Box::new(made))))
    })
}

/// # Safety
/// `handle` is null, or came from [`create`] and is not used again.
pub(crate) unsafe fn release<T>(handle: *mut T) -> Status {
    status_of(|| {
        if !handle.is_null() {
            // SAFETY: `create` made it from a box, and the caller gives it up.
            drop(unsafe { Box::from_raw(handle) });
        }
        Ok(())
    })
}
