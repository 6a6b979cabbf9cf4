//! CUDA's driver, which is opened at run time, and its statuses as errors.

use std::error::Error as _;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;
use std::sync::OnceLock;

use libloading::Library;

use crate::model::{Error, ErrorKind, Result};
use crate::opencl::refuse_after_fork;

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

pub(super) type Status = u32;
pub(super) const SUCCESS: Status = 0;
const OUT_OF_MEMORY: Status = 2;

/// A context, stream, event, module or function. The driver's pointers are only passed back to it.
pub(super) type Handle = usize;

macro_rules! functions {
    ($($name:ident($($type:ty),*);)*) => {
        #[allow(non_snake_case, reason = "these are the driver's names")]
        pub(super) struct Driver {
            $(pub $name: unsafe extern "system" fn($($type),*) -> Status,)*
            /// Never closed, since the driver leaves threads running.
            _library: Library,
        }

        impl Driver {
            fn load() -> std::result::Result<Self, libloading::Error> {
                // SAFETY: opening the driver runs what linking it would have run, and each
                // signature is the one that `cuda.h` declares.
                unsafe {
                    let library = Library::new(LIBRARY)?;
                    Ok(Self {
                        $($name: *library.get(stringify!($name).as_bytes())?,)*
                        _library: library,
                    })
                }
            }
        }
    };
}

functions! {
    cuInit(u32);
    cuGetErrorName(Status, *mut *const c_char);

    cuDeviceGetCount(*mut i32);
    cuDeviceGet(*mut i32, i32);
    cuDeviceGetUuid(*mut [u8; 16], i32);
    cuDeviceGetPCIBusId(*mut c_char, i32, i32);
    cuDevicePrimaryCtxRetain(*mut Handle, i32);
    cuDevicePrimaryCtxRelease_v2(i32);
    cuCtxGetCurrent(*mut Handle);
    cuCtxPushCurrent_v2(Handle);
    cuCtxPopCurrent_v2(*mut Handle);

    cuModuleLoadDataEx(*mut Handle, *const c_char, u32, *const u32, *mut usize);
    cuModuleUnload(Handle);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuFuncGetAttribute(*mut i32, u32, Handle);
    cuFuncSetAttribute(Handle, u32, i32);
    cuLaunchKernel(
        Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *const *const c_void, *const c_void
    );

    cuMemAlloc_v2(*mut u64, usize);
    cuMemFree_v2(u64);
    cuMemHostAlloc(*mut usize, usize, u32);
    cuMemHostGetDevicePointer_v2(*mut u64, usize, u32);
    cuMemFreeHost(usize);
    cuMemcpyHtoDAsync_v2(u64, *const u8, usize, Handle);
    cuMemcpyDtoHAsync_v2(*mut u8, u64, usize, Handle);
    cuMemsetD32Async(u64, u32, usize, Handle);

    cuStreamCreate(*mut Handle, u32);
    cuStreamDestroy_v2(Handle);
    cuStreamSynchronize(Handle);
    cuStreamIsCapturing(Handle, *mut u32);
    cuStreamGetCaptureInfo_v2(Handle, *mut u32, *mut u64, *mut Handle, *mut Handle, *mut usize);
    cuUserObjectCreate(*mut Handle, *mut c_void, unsafe extern "system" fn(*mut c_void), u32, u32);
    cuGraphRetainUserObject(Handle, Handle, u32, u32);
    cuThreadExchangeStreamCaptureMode(*mut u32);

    cuEventCreate(*mut Handle, u32);
    cuEventRecord(Handle, Handle);
    cuEventElapsedTime(*mut f32, Handle, Handle);
    cuEventDestroy_v2(Handle);
}

impl Driver {
    pub fn open() -> Result<&'static Self> {
        static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();
        refuse_after_fork()?;
        let open = || {
            let driver = Self::load().map_err(|error| {
                let cause = error.source().unwrap_or(&error);
                Error::new(ErrorKind::NoDevice, format!("CUDA's driver cannot be opened: {cause}"))
            })?;
            // SAFETY: 0 is the only flag that there is.
            driver.check("cuInit", unsafe { (driver.cuInit)(0) })?;
            Ok(driver)
        };
        DRIVER.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    pub fn check(&self, call: &str, status: Status) -> Result<()> {
        if status == SUCCESS {
            return Ok(());
        }
        let mut name = null();
        // SAFETY: the driver leaves the pointer null, or points it at a static string.
        let name = unsafe {
            (self.cuGetErrorName)(status, &mut name);
            if name.is_null() { c"an unknown status" } else { CStr::from_ptr(name) }
        };
        let kind = if status == OUT_OF_MEMORY { ErrorKind::OutOfMemory } else { ErrorKind::Driver };
        Err(Error::new(kind, format!("{call} failed with {} ({status})", name.to_string_lossy())))
    }
}
