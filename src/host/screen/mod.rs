//! The screens of the host: `int8`, `vector` and `direct`.
//!
//! `scores` has each kind of arithmetic, and `scan` the one blocked loop that runs any of them on any
//! instructions. `packed` lays the points out for it, and `rounds` takes queries through it.

#[cfg(test)]
mod audit;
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
