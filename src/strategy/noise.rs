//! The bits that the probes make their rows from, which are the same in every run.

/// Bits that look unrelated for positions that are close. The high ones are the best mixed.
pub(super) fn noise_at(position: u64) -> u64 {
    let mixed = position.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}
