//! Tells the linker how the shared library is to look from outside.

use std::env;

/// The number changes only if the ABI breaks. `install` names the file to match.
const SONAME: &str = "libclknn.so.0";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,{SONAME}");
        // Rust would export the OpenCL functions that the `clknn` crate defines for itself, and a
        // program would then call those in place of its own loader's.
        println!("cargo::rustc-link-arg-cdylib=-Wl,--exclude-libs,ALL");
        // The host's threads outlive every engine, so `dlclose` must not unmap their code.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
}
