//! The only code that talks to CUDA: a second launcher for the same kernels.
//!
//! NVIDIA's OpenCL compiles each program to PTX, `ptx.rs` edits that text, and CUDA's driver runs it.
//! So a search can work on the memory and the streams of a library such as PyTorch, which OpenCL
//! cannot reach. The driver is opened at run time, and no toolkit is needed.

#![allow(missing_debug_implementations, reason = "its types are outside the public API")]

mod buffer;
mod call;
mod capture;
mod card;
mod context;
mod driver;
mod event;
mod lender;
mod mailbox;
mod program;
mod ptx;
mod queue;

pub(crate) use buffer::Buffer;
pub use buffer::Memory;
pub(crate) use call::Call;
pub use call::Stream;
pub(crate) use call::outside_capture;
pub(crate) use capture::refusal;
pub(crate) use card::{Identity, identities};
pub(crate) use context::Context;
pub(crate) use event::Timing;
pub use lender::Allocator;
pub(crate) use lender::Lifetime;
pub(crate) use program::Program;
pub(crate) use queue::Queue;
