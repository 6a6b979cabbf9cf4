//! The `pruned` strategy on the host: a tree of boxes, with sixteen points in a leaf and sixteen
//! children in a node. It works in f64 on the caller's own values, so it needs no bound on an error.

mod abreast;
mod allowed;
mod build;
mod near;
mod order;
mod party;
mod stage;
mod sums;
mod walk;
mod within;

pub(super) use build::Tree;
pub(super) use walk::{search, search_one};
pub(super) use within::consume;
