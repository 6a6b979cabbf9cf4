//! Tests that span the crate and need more than its public API.

mod bounds;
mod faults;
mod gpus;
mod kernel_sources;
mod planner;
