//! Runs the `clknn` program as a user would.

mod bench;
mod devices;
mod outputs;
#[cfg(unix)]
mod process;
mod real_data;
mod search;
mod support;
