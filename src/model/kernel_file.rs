//! The OpenCL C files, which are embedded in the crate.

/// A file of `cl/`, as its name there and its text.
pub(crate) type KernelFile = (&'static str, &'static str);

/// Names a kernel file and embeds it.
macro_rules! kernel_file {
    ($path:literal) => {
        ($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/cl/", $path)))
    };
}
pub(crate) use kernel_file;
