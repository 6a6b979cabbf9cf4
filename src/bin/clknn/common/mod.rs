//! What several subcommands share.

pub mod compare;
pub mod inputs;
pub mod json;
pub mod options;
pub mod reading;
pub mod results;
pub mod signals;
pub mod staging;
