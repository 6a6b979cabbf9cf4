//! Searches of memory that is on a CUDA card, on the caller's stream.
//!
//! This is what the Python package needs for its tensors. It is hidden, and may change in any release.

mod attempt;
mod card;
mod filters;
mod probe;
mod replayed;
mod request;
mod slopes;
mod spoil;
mod vet;

pub use card::{Card, CardIndex};
pub use request::{
    CardAtoms, CardPoints, CardRows, Destination, Destinations, Form, Labelled, Replayed, Request,
    Weighted,
};

pub use crate::cuda::{Allocator, Memory, Stream};
pub use crate::kernels::Rounding;
