//! Searches in the caller's own OpenCL context.

mod engine;
mod query;
