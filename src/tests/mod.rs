//! Tests that span the crate and need more than its public API.

mod all_atoms;
mod bands;
mod bounds;
mod broken_kernels;
mod cells;
mod collection;
mod cuda_kernels;
#[cfg(unix)]
mod disk;
mod drivers;
mod edge_bounds;
mod estimates;
mod far_queries;
mod faults;
mod few_queries;
pub(crate) mod gpus;
mod held_biases;
mod host;
mod kernel_sources;
mod key_bound;
mod labels;
mod misses;
mod one_pass;
mod planner;
mod prepared;
pub(crate) mod problem;
mod sides;
mod tree_bound;
mod vendor_instructions;
