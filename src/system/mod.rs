//! What the library asks of the operating system and the processor. It knows only `std`.

pub(crate) mod disk;
mod float_mode;
mod fork;
mod huge_pages;
mod lock_file;
mod memo;
pub(crate) mod parallel;
mod pool;
pub mod replace;
mod switches;

pub use float_mode::StandardMode;
pub(crate) use float_mode::in_standard_mode;
pub(crate) use fork::BriefLock;
pub(crate) use huge_pages::prefer_huge_pages;
pub(crate) use lock_file::{LockFile, Term};
pub(crate) use memo::Memo;
pub(crate) use pool::{limit_threads, lock, threads, threads_from_env};
pub(crate) use switches::test_switch;
