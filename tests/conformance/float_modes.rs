//! The answer does not depend on the floating-point mode of the caller's thread.

#![cfg(target_arch = "x86_64")]

use std::arch::asm;

use clknn::Metric;
use clknn::ndarray::array;

use crate::support::data::normal;
use crate::support::{Answer, sized, targets};

const STANDARD: u32 = 0x1f80;
const FLUSHING: u32 = STANDARD | 0x8040;
const ROUNDING_UP: u32 = STANDARD | 0x4000;

/// Does `work` in this mode, which `work` must leave as it was.
fn in_mode<T>(mode: u32, work: impl FnOnce() -> T) -> T {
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
