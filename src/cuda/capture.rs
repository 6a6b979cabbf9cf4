//! What a stream needs while its commands go into a CUDA graph.

use std::ffi::c_void;
use std::ptr::null_mut;

use super::card::Card;
use super::driver::Handle;
use crate::model::{Error, ErrorKind, Result};

/// `CU_USER_OBJECT_NO_DESTRUCTOR_SYNC` and `CU_GRAPH_USER_OBJECT_MOVE`
const NO_DESTRUCTOR_SYNC: u32 = 1;
const MOVE: u32 = 1;

pub(super) fn is_captured(card: &Card, stream: Handle) -> Result<bool> {
    // SAFETY: the caller vouches for the stream, and the pointer is to a live integer.
    let status: u32 = card.value("cuStreamIsCapturing", |driver, status| unsafe {
        (driver.cuStreamIsCapturing)(stream, status)
    })?;
    Ok(status != 0)
}

pub(crate) fn refusal() -> Error {
    let message = "clknn cannot make this search while a CUDA graph is being captured, because the \
                   host steers it; search outside the captured region";
    Error::new(ErrorKind::Unsupported, message)
}

/// A copy of the bytes that lives as long as the stream's graph, since each replay reads them again.
pub(super) fn copy_for_graph(card: &Card, stream: Handle, bytes: &[u8]) -> Result<*const u8> {
    unsafe extern "system" fn release(copy: *mut c_void) {
        // SAFETY: this is the box from below, and the driver calls this once.
        drop(unsafe { Box::from_raw(copy.cast::<Vec<u8>>()) });
    }
    let mut status = 0;
    // SAFETY: the stream is live, and each pointer is null or to a live value.
    let graph: Handle = card.value("cuStreamGetCaptureInfo", |driver, graph| unsafe {
        (driver.cuStreamGetCaptureInfo_v2)(
            stream,
            &mut status,
            null_mut(),
            graph,
            null_mut(),
            null_mut(),
        )
    })?;
    let copy = Box::new(bytes.to_vec());
    let (start, owner) = (copy.as_ptr(), Box::into_raw(copy).cast());
    // SAFETY: the object owns the box from now on, and `release` makes no call of the driver.
    let object: Handle = card.value("cuUserObjectCreate", |driver, object| unsafe {
        (driver.cuUserObjectCreate)(object, owner, release, 1, NO_DESTRUCTOR_SYNC)
    })?;
    // SAFETY: both are live, and the graph takes the object's one reference.
    card.call("cuGraphRetainUserObject", |driver| unsafe {
        (driver.cuGraphRetainUserObject)(graph, object, 1, MOVE)
    })?;
    Ok(start)
}
