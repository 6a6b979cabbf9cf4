//! Runs the `clknn` program as a user would.

mod batches;
mod bench;
mod collection;
mod devices;
mod doubts;
mod filters;
mod formats;
mod graph;
mod joins;
#[cfg(target_os = "linux")]
mod memory;
mod metrics;
mod outputs;
#[cfg(unix)]
mod process;
mod radius;
mod real_data;
mod recall;
mod search;
mod support;
mod text;
mod truth;
mod tune;
#[cfg(windows)]
mod windows;
