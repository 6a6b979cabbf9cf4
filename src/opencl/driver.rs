//! The gate that every OpenCL call passes, and ownership of the objects that calls create.

use std::ffi::c_void;
use std::ptr::null_mut;

use bytemuck::Pod;
use ocl::ffi::{CL_OUT_OF_RESOURCES, CL_SUCCESS, cl_int};

#[cfg(test)]
use super::faults::Faults;
use super::{fork, status};
use crate::model::{Error, ErrorKind, Quirks, Result};

/// Any OpenCL object; the API gives them all one type.
pub(super) type Raw = *mut c_void;

type Release = unsafe extern "system" fn(Raw) -> cl_int;

/// Makes OpenCL calls.
#[derive(Clone, Default)]
pub(super) struct Driver {
    pub(super) quirks: Quirks,
    #[cfg(test)]
    faults: Faults,
}

impl Driver {
    /// The gate for a new context, which in tests answers to the calling thread's faults.
    pub(super) fn for_context(quirks: Quirks) -> Self {
        Self {
            quirks,
            #[cfg(test)]
            faults: Faults::of_this_thread(),
        }
    }

    /// Makes a call and gives its status, for callers to whom some failures are answers.
    pub(super) fn status(
        &self,
        name: &'static str,
        call: impl FnOnce() -> cl_int,
    ) -> Result<cl_int> {
        fork::refuse_after_fork()?;
        #[cfg(test)]
        if let Some(status) = self.faults.intercept_call(name) {
            return Ok(status);
        }
        let status = call();
        if status != CL_SUCCESS {
            log::debug!("{name} returned {status}");
        }
        Ok(status)
    }

    pub(super) fn call(&self, name: &'static str, call: impl FnOnce() -> cl_int) -> Result<()> {
        match self.status(name, call)? {
            CL_SUCCESS => Ok(()),
            failure => Err(self.error(name, failure)),
        }
    }

    pub(super) fn error(&self, name: &str, status: cl_int) -> Error {
        let error = status::error(name, status);
        if status == CL_OUT_OF_RESOURCES && self.quirks.calls_memory_resources {
            return Error::out_of_memory(error.to_string());
        }
        error
    }

    /// Makes a call that returns a pointer and reports its status through an argument.
    pub(super) fn pointer(
        &self,
        name: &'static str,
        call: impl FnOnce(&mut cl_int) -> Raw,
    ) -> Result<Raw> {
        let mut raw = null_mut();
        self.call(name, || {
            let mut status = CL_SUCCESS;
            raw = call(&mut status);
            status
        })?;
        if raw.is_null() {
            return Err(Error::new(ErrorKind::Driver, format!("{name} returned nothing")));
        }
        Ok(raw)
    }

    /// Makes a call that creates an object, which `release` will free.
    pub(super) fn create(
        &self,
        name: &'static str,
        release: Release,
        call: impl FnOnce(&mut cl_int) -> Raw,
    ) -> Result<Handle> {
        let raw = self.pointer(name, call)?;
        #[cfg(test)]
        self.faults.count_objects(1);
        Ok(Handle { raw, release, driver: self.clone() })
    }

    /// Lets a test refuse an allocation for its size.
    #[cfg(test)]
    pub(super) fn admit_allocation(&self, name: &'static str, bytes: usize) -> Result<()> {
        self.faults.intercept_allocation(name, bytes).map_or(Ok(()), |s| Err(self.error(name, s)))
    }

    /// Lets a test change a program's text.
    #[cfg(test)]
    pub(super) fn with_planted_faults(&self, text: String) -> String {
        self.faults.edit(text)
    }

    /// Makes a `clGet*Info` call for a value of fixed size. `query` gets the last three arguments.
    pub(super) fn value<T: Pod>(
        &self,
        name: &'static str,
        query: impl FnOnce(usize, Raw, *mut usize) -> cl_int,
    ) -> Result<T> {
        let mut value = T::zeroed();
        self.call(name, || query(size_of::<T>(), (&raw mut value).cast(), null_mut()))?;
        Ok(value)
    }

    /// As [`value`](Self::value), for an array of unknown length.
    pub(super) fn values<T: Pod>(
        &self,
        name: &'static str,
        query: impl Fn(usize, Raw, *mut usize) -> cl_int,
    ) -> Result<Vec<T>> {
        let mut bytes = 0;
        self.call(name, || query(0, null_mut(), &mut bytes))?;
        let mut values = vec![T::zeroed(); bytes.div_ceil(size_of::<T>())];
        if bytes > 0 {
            self.call(name, || query(bytes, values.as_mut_ptr().cast(), null_mut()))?;
        }
        Ok(values)
    }

    /// As [`value`](Self::value), for a string, less its terminator and padding.
    pub(super) fn text(
        &self,
        name: &'static str,
        query: impl Fn(usize, Raw, *mut usize) -> cl_int,
    ) -> Result<String> {
        let bytes = self.values::<u8>(name, query)?;
        Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().to_owned())
    }
}

/// Makes a call that has nobody to report to, as in a destructor: a failure is logged, and a forked
/// child makes no call at all. Gives the status if the call was made.
pub(super) fn clean_up(name: &'static str, call: impl FnOnce() -> cl_int) -> Option<cl_int> {
    if fork::is_child() {
        return None;
    }
    let status = call();
    if status != CL_SUCCESS {
        log::warn!("{}", status::error(name, status));
    }
    Some(status)
}

/// One reference to an OpenCL object, released on drop.
pub(super) struct Handle {
    raw: Raw,
    release: Release,
    driver: Driver,
}

// SAFETY: OpenCL objects belong to no thread.
unsafe impl Send for Handle {}
// SAFETY: every OpenCL call is thread-safe except `clSetKernelArg`, and kernels sit behind a mutex.
unsafe impl Sync for Handle {}

impl Handle {
    pub(super) fn raw(&self) -> Raw {
        self.raw
    }

    pub(super) fn driver(&self) -> &Driver {
        &self.driver
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this handle owns one reference, and `release` is the function for its type.
        clean_up("releasing an OpenCL object", || unsafe { (self.release)(self.raw) });
        #[cfg(test)]
        self.driver.faults.count_objects(-1);
    }
}
