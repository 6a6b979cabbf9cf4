//! The vector instructions that the host uses, which are picked at run time.

use std::sync::LazyLock;

/// A set of instructions for which the host has kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Instructions {
    /// Whatever the program was compiled for.
    Plain,
    /// AVX2 with FMA.
    Avx2,
    /// The same with VNNI's int8 dot products.
    AvxVnni,
    /// AVX-512 with VNNI.
    Avx512,
    Neon,
    /// NEON with `sdot`.
    NeonDot,
}

/// What `CLKNN_DISABLE` can take away.
const FEATURES: [&str; 11] = [
    "fp64", "cuda", "vendor", "matrix", "ampere", "hopper", "avx512", "vnni", "avx2", "sdot",
    "neon",
];

/// Whether `CLKNN_DISABLE` names this, so that the routes of lesser machines can run on this one.
pub(crate) fn is_disabled(feature: &str) -> bool {
    let disabled = std::env::var("CLKNN_DISABLE").unwrap_or_default().to_lowercase();
    disabled.split(',').any(|name| name.trim() == feature)
}

/// The names in `CLKNN_DISABLE` that mean nothing, as a warning.
pub(crate) fn warning_of_unknown_features() -> Option<String> {
    let disabled = std::env::var("CLKNN_DISABLE").ok()?.to_lowercase();
    let mut names = disabled.split(',').map(str::trim);
    let unknown = names.find(|name| !name.is_empty() && !FEATURES.contains(name))?;
    Some(format!("CLKNN_DISABLE names {unknown:?}, and only {} can be", FEATURES.join(", ")))
}

impl Instructions {
    /// The fastest come first.
    const ALL: [Self; 6] =
        [Self::Avx512, Self::AvxVnni, Self::Avx2, Self::NeonDot, Self::Neon, Self::Plain];

    /// Those that this processor has, the fastest first.
    pub fn present() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|each| each.is_present())
    }

    /// The fastest that is present and not disabled.
    #[inline]
    pub fn best() -> Self {
        static BEST: LazyLock<Instructions> = LazyLock::new(|| {
            let is_allowed = |each: &Instructions| !each.features().iter().any(|f| is_disabled(f));
            Instructions::present().find(is_allowed).unwrap_or(Instructions::Plain)
        });
        *BEST
    }

    fn features(self) -> &'static [&'static str] {
        match self {
            Self::Plain => &[],
            Self::Avx2 => &["avx2"],
            Self::AvxVnni => &["avx2", "vnni"],
            Self::Avx512 => &["avx2", "vnni", "avx512"],
            Self::Neon => &["neon"],
            Self::NeonDot => &["neon", "sdot"],
        }
    }

    /// Whether they are present. It is quick for the best, which kernels ask about at each call.
    #[inline]
    pub fn can_run(self) -> bool {
        self == Self::best() || self.is_present()
    }

    fn is_present(self) -> bool {
        match self {
            Self::Plain => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => {
                is_x86_feature_detected!("avx2")
                    && is_x86_feature_detected!("fma")
                    && is_x86_feature_detected!("f16c")
                    && is_x86_feature_detected!("popcnt")
            }
            #[cfg(target_arch = "x86_64")]
            Self::AvxVnni => Self::Avx2.is_present() && is_x86_feature_detected!("avxvnni"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => {
                Self::Avx2.is_present()
                    && is_x86_feature_detected!("avx512f")
                    && is_x86_feature_detected!("avx512bw")
                    && is_x86_feature_detected!("avx512dq")
                    && is_x86_feature_detected!("avx512vl")
                    && is_x86_feature_detected!("avx512vnni")
            }
            #[cfg(target_arch = "aarch64")]
            Self::Neon => std::arch::is_aarch64_feature_detected!("neon"),
            #[cfg(target_arch = "aarch64")]
            Self::NeonDot => {
                Self::Neon.is_present() && std::arch::is_aarch64_feature_detected!("dotprod")
            }
            _ => false,
        }
    }
}

/// Compiles plain loops once for each width of vector, and runs the best. `work` must be marked
/// `#[inline(always)]`, as must what it calls. It is told whether vectors have 512 bits.
///
/// Baseline x86-64 has no fma instruction, and would call the C library for each product.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce(bool) -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma,popcnt")]
        fn with_avx2<T>(work: impl FnOnce(bool) -> T) -> T {
            work(false)
        }
        #[target_feature(enable = "avx2,fma,popcnt,avx512f,avx512bw,avx512dq,avx512vl")]
        fn with_avx512<T>(work: impl FnOnce(bool) -> T) -> T {
            work(true)
        }
        match Instructions::best() {
            // SAFETY: the best instructions are ones that the processor has.
            Instructions::Avx512 => return unsafe { with_avx512(work) },
            // SAFETY: as above.
            Instructions::Avx2 | Instructions::AvxVnni => return unsafe { with_avx2(work) },
            _ => {}
        }
    }
    work(false)
}

/// Asks for the cache lines of these values, which will be needed soon.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T]) {
    for value in values.iter().step_by(64 / size_of::<T>()).chain(values.last()) {
        prefetch_past(value, 0);
    }
}

/// Asks for the cache line so many bytes past a value, whether or not anything lies there.
#[inline(always)]
pub(crate) fn prefetch_past<T>(value: &T, bytes: usize) {
    let address = std::ptr::from_ref(value).cast::<i8>().wrapping_add(bytes);
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction. It changes nothing, and never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
