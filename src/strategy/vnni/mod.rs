//! The `vnni` strategy: int8 sums through AVX-512 VNNI, for CPU devices.

use crate::model::{
    Arithmetic, Format, Layout, Limits, Norm, Space, Strategy, Vendor, kernel_file,
};
use crate::strategy::screen::blocked::{CPU_LANES, blocked_kernel, blocked_layout};
use crate::strategy::screen::scanner::{Scan, ScanKernel, Scanner};

pub(crate) struct Vnni;

impl Scanner for Vnni {
    fn strategy(&self) -> Strategy {
        Strategy::Vnni
    }

    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic> {
        Arithmetic::IntegerDots.for_norm(norm)
    }

    /// Intel's compiler has no inline assembly.
    fn runs_on(&self, limits: &Limits) -> bool {
        limits.is_cpu()
            && limits.vendor != Vendor::Intel
            && limits.float_lanes >= CPU_LANES
            && processor_has_vnni()
    }

    /// In few dimensions neighbours lie closer together than int8 resolves.
    fn suits(&self, _limits: &Limits, dimensions: usize) -> bool {
        dimensions >= 16
    }

    fn layout(&self, limits: &Limits, space: Space) -> Layout {
        blocked_layout(
            limits,
            Format::I8 { unit: 4, query_offset: 128, limit: 127 },
            space.dimensions(),
        )
    }

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        blocked_kernel(
            limits,
            scan,
            self.layout(limits, scan.bound.space),
            kernel_file!("cpu/vnni.cl"),
            scan.int8_inflation(),
        )
    }
}

/// Drivers assemble the instruction whatever the processor is, so ask the processor itself.
fn processor_has_vnni() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512vnni");
    #[cfg(not(target_arch = "x86_64"))]
    false
}
