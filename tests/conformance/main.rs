//! Every strategy on every device against a naive f64 oracle: equal indices and equal bits.
//!
//! | variable | meaning |
//! | --- | --- |
//! | `CLKNN_DEVICE` | the devices to test; by default, all that are usable |
//! | `CLKNN_TEST_REQUIRE` | strategies, with commas between, that must run on one of them |
//! | `CLKNN_TEST_SIZE` | `full`, the default, `long` for more random cases, or `small` for a simulator |
//! | `CLKNN_DATA` | the folder of data sets, for the ignored tests in `real_data` |

mod support;

mod atoms;
mod batches;
mod candidates;
mod cells;
mod clouds;
mod combinations;
mod coverage;
mod edges;
mod elements;
mod errors;
mod filters;
mod float_modes;
mod graph;
mod holes;
mod hooks;
mod large;
mod memory_limits;
mod metrics;
mod numerics;
mod pairwise;
mod periodic;
mod progress;
mod properties;
mod radius;
mod real_data;
mod resident;
mod selective;
mod sharing;
mod threads;
mod ties;
mod views;
