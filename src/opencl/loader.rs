//! Defines the OpenCL entry points that this crate calls, forwarding to a loader that is opened at
//! run time. `build.rs` keeps the linker from looking for the real ones.

use std::error::Error as _;
use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

use libloading::Library;
use ocl::ffi::CL_INVALID_OPERATION;

const LIBRARY: &str = if cfg!(windows) { "OpenCL.dll" } else { "libOpenCL.so.1" };

/// Never closed, since drivers leave threads running.
static LOADER: OnceLock<Result<Library, String>> = OnceLock::new();

/// Opens the loader, or gives the system's reason why it cannot be opened.
pub(super) fn open() -> Result<(), String> {
    loader().as_ref().map(|_| ()).map_err(String::clone)
}

fn loader() -> &'static Result<Library, String> {
    LOADER.get_or_init(|| {
        // SAFETY: opening the loader runs what linking it would have run.
        let library = unsafe { Library::new(LIBRARY) };
        library.map_err(|error| error.source().unwrap_or(&error).to_string())
    })
}

/// What an entry point returns when there is nothing to forward to.
trait Refusal {
    const REFUSAL: Self;
}

impl Refusal for i32 {
    const REFUSAL: Self = CL_INVALID_OPERATION;
}

impl Refusal for Ptr {
    const REFUSAL: Self = std::ptr::null_mut();
}

/// Each symbol is looked up at its first call, since loaders differ in the extensions they export.
macro_rules! forward {
    ($(fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $name($($arg: $type),*) -> $result {
            use std::sync::OnceLock;

            use $crate::opencl::loader::{Refusal, loader};

            type Entry = unsafe extern "system" fn($($type),*) -> $result;
            // Fails to compile if the signature differs from the one that `ocl` declares.
            #[cfg(test)]
            const _: Entry = ocl::ffi::$name;

            static ENTRY: OnceLock<Option<Entry>> = OnceLock::new();
            let entry = ENTRY.get_or_init(|| {
                // SAFETY: the signature is the one that OpenCL specifies, and the library stays open.
                unsafe { loader().as_ref().ok()?.get(stringify!($name).as_bytes()).ok().map(|at| *at) }
            });
            match entry {
                // SAFETY: the caller keeps the contract of the function of the same name.
                Some(entry) => unsafe { entry($($arg),*) },
                None => Refusal::REFUSAL,
            }
        }

        // On Windows, `ocl` calls through the pointer that a DLL's import library would define. A
        // linker can make that up, but LLVM's then discards the function that it points to.
        #[cfg(all(windows, target_pointer_width = "64"))]
        std::arch::global_asm!(
            ".section .rdata,\"dr\"",
            ".balign 8",
            concat!(".globl __imp_", stringify!($name)),
            concat!("__imp_", stringify!($name), ": .quad {}"),
            ".text",
            sym $name,
        );
    )*};
}

// Windows's linkers want every symbol that `ocl` names, even in code that they then discard.
#[cfg(any(feature = "interop", windows))]
mod for_ocl;

type Ptr = *mut c_void;
type ContextCallback = Option<extern "C" fn(*const c_char, *const c_void, usize, Ptr)>;
type Callback = Option<extern "C" fn(Ptr, Ptr)>;

forward! {
    fn clGetPlatformIDs(room: u32, platforms: *mut Ptr, count: *mut u32) -> i32;
    fn clGetPlatformInfo(platform: Ptr, key: u32, room: usize, value: Ptr, size: *mut usize) -> i32;
    fn clGetDeviceIDs(platform: Ptr, kind: u64, room: u32, ids: *mut Ptr, count: *mut u32) -> i32;
    fn clGetDeviceInfo(device: Ptr, key: u32, room: usize, value: Ptr, size: *mut usize) -> i32;

    fn clCreateContext(properties: *const isize, count: u32, devices: *const Ptr,
        callback: ContextCallback, data: Ptr, status: *mut i32) -> Ptr;
    fn clReleaseContext(context: Ptr) -> i32;

    fn clCreateCommandQueue(context: Ptr, device: Ptr, properties: u64, status: *mut i32) -> Ptr;
    fn clFlush(queue: Ptr) -> i32;
    fn clFinish(queue: Ptr) -> i32;
    fn clReleaseCommandQueue(queue: Ptr) -> i32;

    fn clCreateBuffer(context: Ptr, flags: u64, size: usize, host: Ptr, status: *mut i32) -> Ptr;
    fn clEnqueueReadBuffer(queue: Ptr, buffer: Ptr, blocking: u32, offset: usize, size: usize,
        host: Ptr, count: u32, after: *const Ptr, event: *mut Ptr) -> i32;
    fn clEnqueueWriteBuffer(queue: Ptr, buffer: Ptr, blocking: u32, offset: usize, size: usize,
        host: *const c_void, count: u32, after: *const Ptr, event: *mut Ptr) -> i32;
    fn clEnqueueMapBuffer(queue: Ptr, buffer: Ptr, blocking: u32, flags: u64, offset: usize,
        size: usize, count: u32, after: *const Ptr, event: *mut Ptr, status: *mut i32) -> Ptr;
    fn clEnqueueUnmapMemObject(queue: Ptr, buffer: Ptr, host: Ptr, count: u32, after: *const Ptr,
        event: *mut Ptr) -> i32;
    fn clReleaseMemObject(buffer: Ptr) -> i32;

    fn clCreateProgramWithSource(context: Ptr, count: u32, texts: *const *const c_char,
        sizes: *const usize, status: *mut i32) -> Ptr;
    fn clCreateProgramWithBinary(context: Ptr, count: u32, devices: *const Ptr,
        sizes: *const usize, binaries: *const *const u8, statuses: *mut i32,
        status: *mut i32) -> Ptr;
    fn clBuildProgram(program: Ptr, count: u32, devices: *const Ptr, options: *const c_char,
        callback: Callback, data: Ptr) -> i32;
    fn clGetProgramInfo(program: Ptr, key: u32, room: usize, value: Ptr, size: *mut usize) -> i32;
    fn clGetProgramBuildInfo(program: Ptr, device: Ptr, key: u32, room: usize, value: Ptr,
        size: *mut usize) -> i32;
    fn clReleaseProgram(program: Ptr) -> i32;

    fn clCreateKernel(program: Ptr, name: *const c_char, status: *mut i32) -> Ptr;
    fn clGetKernelInfo(kernel: Ptr, key: u32, room: usize, value: Ptr, size: *mut usize) -> i32;
    fn clGetKernelWorkGroupInfo(kernel: Ptr, device: Ptr, key: u32, room: usize, value: Ptr,
        size: *mut usize) -> i32;
    fn clSetKernelArg(kernel: Ptr, index: u32, size: usize, value: *const c_void) -> i32;
    fn clEnqueueNDRangeKernel(queue: Ptr, kernel: Ptr, dimensions: u32, offset: *const usize,
        global: *const usize, local: *const usize, count: u32, after: *const Ptr,
        event: *mut Ptr) -> i32;
    fn clReleaseKernel(kernel: Ptr) -> i32;

    fn clWaitForEvents(count: u32, events: *const Ptr) -> i32;
    fn clGetEventInfo(event: Ptr, key: u32, room: usize, value: Ptr, size: *mut usize) -> i32;
    fn clGetEventProfilingInfo(event: Ptr, key: u32, room: usize, value: Ptr,
        size: *mut usize) -> i32;
    fn clReleaseEvent(event: Ptr) -> i32;
}
