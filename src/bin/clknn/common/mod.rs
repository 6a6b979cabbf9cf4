//! What several subcommands share.

pub mod compare;
pub mod exhaustion;
pub mod filters;
pub mod given;
pub mod inputs;
pub mod json;
mod names;
pub mod options;
pub mod reading;
pub mod results;
pub mod signals;
pub mod staging;
