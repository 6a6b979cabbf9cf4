//! The processor's floating-point mode, which the caller may have changed.
//!
//! Loading a library that was built with `-ffast-math` makes a thread flush denormals to zero. The
//! contract is IEEE 754's arithmetic, which Rust also takes for granted.

/// While it lives, its thread has denormals, rounding to nearest and no traps.
#[derive(Debug)]
pub struct StandardMode(register::Mode);

impl StandardMode {
    /// Dropping the result, on the same thread, restores the caller's mode.
    pub fn enter() -> Self {
        Self(register::swap(register::STANDARD))
    }
}

impl Drop for StandardMode {
    fn drop(&mut self) {
        register::swap(self.0);
    }
}

/// The threads that `work` starts inherit the standard mode, or get it from the system.
pub(crate) fn in_standard_mode<T>(work: impl FnOnce() -> T) -> T {
    /// The compiler moves no arithmetic across a call that it cannot see into.
    #[inline(never)]
    fn apart<T>(work: impl FnOnce() -> T) -> T {
        std::hint::black_box(work)()
    }

    let _mode = StandardMode::enter();
    apart(work)
}

#[cfg(target_arch = "x86_64")]
mod register {
    pub type Mode = u32;
    pub const STANDARD: Mode = 0x1f80;

    pub fn swap(new: Mode) -> Mode {
        let mut old = 0;
        // SAFETY: both pointers are to live words, and the new mode is the standard one or one
        // that the register held before.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new);
        }
        old
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    pub type Mode = u64;
    pub const STANDARD: Mode = 0;

    pub fn swap(new: Mode) -> Mode {
        let old;
        // SAFETY: the new mode is the standard one or one that the register held before.
        unsafe { std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) new) };
        old
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Mode = ();
    pub const STANDARD: Mode = ();

    pub fn swap(_new: Mode) -> Mode {}
}
