//! The screens of the host: `int8`, `vector` and `direct`.
//!
//! `scores` has each kind of arithmetic, and `scan` the one blocked loop that runs any of them on any
//! instructions. `packed` lays the points out for it, `attempts` takes queries through it in a
//! `pass` or two, and `cells` rule out most of its tiles on data with structure.

pub(super) mod attempts;
#[cfg(test)]
mod audit;
mod cells;
mod hit_list;
mod labels;
mod packed;
mod packer;
mod pass;
mod scan;
mod scanner;
mod scores;
mod screening;
mod turning;
pub(super) mod within;

#[cfg(test)]
pub(crate) use audit::audit;
#[cfg(test)]
pub(crate) use cells::audit_cells;
pub(super) use cells::{Cells, Framer};
pub(super) use packed::Packed;
pub(super) use scanner::Scanner;
