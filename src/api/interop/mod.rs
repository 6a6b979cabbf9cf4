//! Searches in the caller's own OpenCL context.

mod destination;
mod engine;
mod query;
