//! The `fused` strategy on the host. It builds nothing, and reads the rows as the caller holds them.
//!
//! A set of `queries` is framed, and a `pass` takes it along the points, which the `reader` converts a
//! block at a time. The `bound` turns their products into estimates. Those go to `keys` for a small k
//! in a small cloud, and to `lists` otherwise. A row's sum of squares shows whether it needs a check.

#[cfg(test)]
mod audit;
mod bound;
mod keys;
mod lists;
mod pass;
mod products;
mod queries;
mod reader;
mod settle;

#[cfg(test)]
pub(super) use audit::fused_cases;
pub(super) use settle::search;
