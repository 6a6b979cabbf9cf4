//! The ways to estimate distances. Each describes its kernel; `search` runs them all alike.

mod bound;
mod cpu;
mod direct;
mod format;
mod nvidia;
mod tiled;

pub(crate) use bound::Arithmetic;
pub(crate) use format::{Format, Layout};

use crate::device::Limits;
use crate::names::named_enum;
use crate::plan::ScanShape;
use crate::runtime::Source;

named_enum! {
    /// A way to find the candidates that f64 then ranks. It changes the speed, never the answer.
    Strategy, "strategy" {
        /// The fastest that suits the device and the shape.
        #[default]
        Auto = "auto",
        /// Every pair in f64. This is what the `host` device does.
        Exact = "exact",
        /// Plain f32 differences, on any OpenCL device.
        Direct = "direct",
        /// Register-tiled f32 dot products, for any GPU.
        Tiled = "tiled",
        /// f32 dot products in wide vectors, for CPU devices.
        Vector = "vector",
        /// f16 on the tensor cores of NVIDIA GPUs of compute capability 8.0 and up.
        Tensor = "tensor",
        /// f16 on the tensor cores of NVIDIA GPUs of compute capability 9.0.
        Hopper = "hopper",
        /// int8 on CPU devices with AVX-512 VNNI.
        Vnni = "vnni",
    }
}

/// A strategy's `distance_scores` kernel for one shape. `cl/scan.cl` has the kernel's contract.
pub(crate) struct ScanKernel {
    pub source: Source,
    pub group_size: usize,
    /// Rows in a tile of the packed queries.
    pub query_tile: usize,
    pub shape: ScanShape,
}

/// A strategy that screens points with a proven bound.
pub(crate) trait Screen: Sync {
    fn strategy(&self) -> Strategy;

    fn arithmetic(&self) -> Arithmetic;

    /// Whether the device has what the kernel needs.
    fn runs_on(&self, limits: &Limits) -> bool;

    /// Whether `auto` should use it there, given that it runs.
    fn suits(&self, _limits: &Limits, _dimensions: usize) -> bool {
        true
    }

    /// How the points are packed, whatever the number of queries.
    fn layout(&self, limits: &Limits, dimensions: usize) -> Layout;

    fn kernel(&self, limits: &Limits, dimensions: usize, queries: usize) -> ScanKernel;
}

/// Fastest first.
pub(crate) const SCREENS: &[&dyn Screen] =
    &[&nvidia::Hopper, &nvidia::Tensor, &cpu::Vnni, &tiled::Tiled, &cpu::Vector, &direct::Direct];

/// The screens that may come first for this choice, best first.
pub(crate) fn choices(
    strategy: Strategy,
    limits: &Limits,
    dimensions: usize,
) -> impl Iterator<Item = &'static dyn Screen> {
    SCREENS.iter().copied().filter(move |screen| {
        let wanted = match strategy {
            Strategy::Auto => screen.suits(limits, dimensions),
            named => screen.strategy() == named,
        };
        wanted && screen.runs_on(limits) && dimensions <= screen.arithmetic().max_dimensions()
    })
}

/// The screens to step down to from `first`, each with a tighter bound than the one before.
pub(crate) fn fallbacks(
    first: &dyn Screen,
    limits: &Limits,
    dimensions: usize,
) -> impl Iterator<Item = &'static dyn Screen> {
    let mut tightest = first.arithmetic();
    choices(Strategy::Auto, limits, dimensions).filter(move |screen| {
        let tighter = screen.arithmetic() > tightest;
        tightest = tightest.max(screen.arithmetic());
        tighter
    })
}

/// Names a kernel file and embeds it.
macro_rules! kernel_file {
    ($path:literal) => {
        ($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/cl/", $path)))
    };
}
pub(crate) use kernel_file;

/// The source of a `distance_scores` kernel: the shared files, then the strategy's own.
fn scan_source(
    files: &[(&'static str, &'static str)],
    shape: &ScanShape,
    parameters: &[(&'static str, usize)],
) -> Source {
    let defines = parameters.iter().copied().chain([("LANES", shape.lanes)]);
    Source {
        files: [&[kernel_file!("common.cl"), kernel_file!("scan.cl")], files].concat(),
        defines: defines.map(|(name, value)| (name, value.to_string())).collect(),
        rewrite_binary: None,
    }
}

pub(crate) fn tune(name: &str, default: usize) -> usize {
    std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default)
}
