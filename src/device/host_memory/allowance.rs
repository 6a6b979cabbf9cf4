//! What each system reports of its limits.

/// One limit on the process, in bytes.
pub(super) struct Allowance {
    pub limit: u64,
    pub used: u64,
}
