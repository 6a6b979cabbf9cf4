//! The answer does not depend on the floating-point mode of the caller's thread.

#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

use clknn::Metric;
use clknn::ndarray::array;

use self::register::{FLUSHING, ROUNDING_UP, in_mode};
use crate::support::data::normal;
use crate::support::{Answer, sized, targets};

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    const STANDARD: u32 = 0x1f80;
    pub const FLUSHING: u32 = STANDARD | 0x8040;
    pub const ROUNDING_UP: u32 = STANDARD | 0x4000;

    /// Does `work` in this mode, which `work` must leave as it was.
    pub fn in_mode<T>(mode: u32, work: impl FnOnce() -> T) -> T {
        let mut after = 0_u32;
        // SAFETY: the test does no arithmetic of its own until the standard mode is back.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &mode) };
        let result = work();
        // SAFETY: both pointers are to live words.
        unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut after, in(reg) &STANDARD) };
        // The lowest bits only record exceptions.
        assert_eq!(after >> 6, mode >> 6);
        result
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub const FLUSHING: u64 = 1 << 24;
    pub const ROUNDING_UP: u64 = 1 << 22;

    /// Does `work` in this mode, which `work` must leave as it was.
    pub fn in_mode<T>(mode: u64, work: impl FnOnce() -> T) -> T {
        let after: u64;
        // SAFETY: the test does no arithmetic of its own until the standard mode is back.
        unsafe { asm!("msr fpcr, {}", in(reg) mode) };
        let result = work();
        // SAFETY: zero is the standard mode.
        unsafe { asm!("mrs {}, fpcr", "msr fpcr, xzr", out(reg) after) };
        assert_eq!(after, mode);
        result
    }
}

#[test]
fn flushing_and_rounding_change_nothing() {
    let tiny = (array![[3e-39_f32], [2e-39], [1e-39]], array![[0_f32]]);
    for (points, queries) in [tiny, normal::<f32>(1, sized(5000, 140), sized(300, 3), 8)] {
        let answer = Answer::brute_force(points.view(), queries.view(), 3, Metric::Euclidean);
        for (target, mode) in
            targets().iter().flat_map(|each| [(each, FLUSHING), (each, ROUNDING_UP)])
        {
            let found = in_mode(mode, || target.engine.index(&points).build()?.search(&queries, 3));
            answer.assert_is(&found.unwrap(), (&target.engine, mode));
        }
    }
}
