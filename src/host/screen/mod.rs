//! The screens of the host: `int8`, `vector`, `direct` and `fused`.
//!
//! `scores` has each kind of arithmetic, and `scan` the one blocked loop that runs any of them on any
//! instructions. `packed` lays the points out for it, and `rounds` takes queries through it.

#[cfg(test)]
mod audit;
pub(super) mod fused;
mod hit_list;
mod packed;
mod packer;
pub(super) mod rounds;
mod scan;
mod scanner;
mod scores;
pub(super) mod within;

#[cfg(test)]
pub(crate) use audit::audit;
pub(super) use packed::Packed;
pub(super) use scanner::Scanner;
