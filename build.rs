//! Lets the crate link on a machine that has no OpenCL library.
//!
//! `ocl` always asks the linker for `OpenCL`. With the `dynamic-loader` feature an empty archive
//! answers that request, and `src/opencl/loader.rs` supplies the entry points.

use std::path::PathBuf;
use std::{env, fs};

const EMPTY_ARCHIVE: &str = "!<arch>\n";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(dynamic_loader)");

    let target_has = |key: &str, value: &str| env::var(key).is_ok_and(|found| found == value);
    // Apple's systems always have the OpenCL framework.
    if env::var_os("CARGO_FEATURE_DYNAMIC_LOADER").is_none()
        || target_has("CARGO_CFG_TARGET_VENDOR", "apple")
    {
        return;
    }

    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let name =
        if target_has("CARGO_CFG_TARGET_ENV", "msvc") { "OpenCL.lib" } else { "libOpenCL.a" };
    fs::write(folder.join(name), EMPTY_ARCHIVE).expect("OUT_DIR is writable");
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-cfg=dynamic_loader");
}
