//! `Collection` against a naive model, under threads, and through its files.
//!
//! `CLKNN_DEVICE` names the devices to test. By default they are all that are usable.

#[path = "../conformance/support/distance.rs"]
mod distance;
mod errors;
mod files;
mod filters;
mod histories;
mod logs;
mod model;
mod support;
mod threads;
mod writers;
