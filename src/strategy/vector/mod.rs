//! The `vector` strategy: f32 sums in wide vectors, for CPU devices.

use crate::model::{Arithmetic, Format, Layout, Limits, Norm, Space, Strategy, kernel_file};
use crate::strategy::screen::blocked::{blocked_kernel, blocked_layout};
use crate::strategy::screen::scanner::{Scan, ScanKernel, Scanner};

pub(crate) struct Vector;

impl Scanner for Vector {
    fn strategy(&self) -> Strategy {
        Strategy::Vector
    }

    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic> {
        Arithmetic::RoundedDots.for_norm(norm).or(Some(Arithmetic::Differences))
    }

    fn runs_on(&self, limits: &Limits) -> bool {
        limits.is_cpu()
    }

    fn layout(&self, limits: &Limits, space: Space) -> Layout {
        blocked_layout(limits, Format::F32, space.dimensions())
    }

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        blocked_kernel(
            limits,
            scan,
            self.layout(limits, scan.bound.space),
            kernel_file!("cpu/f32.cl"),
            1.0,
        )
    }
}
