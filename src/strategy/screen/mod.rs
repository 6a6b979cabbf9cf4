//! What the strategies that screen have in common.

pub(super) mod attempts;
pub(super) mod audit;
pub(super) mod bands;
pub(super) mod blocked;
pub(super) mod blocks;
pub(super) mod duplicates;
mod homes;
pub(super) mod inboxes;
pub(super) mod launches;
pub(super) mod method;
pub(super) mod probe;
pub(super) mod scanner;
mod staging;
mod visits;
mod within;
