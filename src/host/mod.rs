//! Searching on the processor in plain Rust. It knows nothing of devices.

mod all_pairs;
mod block;
mod finish;
mod prepare;

pub(crate) use all_pairs::AllPairs;
pub(crate) use block::Block;
pub(crate) use finish::{Candidates, Originals, Outcome, Prover};
pub(crate) use prepare::{check_rows, to_sphere};
