//! The ways to estimate distances. Each describes its kernel; `search` runs them all alike.

mod bound;
mod cpu;
mod direct;
mod format;
mod method;
mod nvidia;
mod tiled;

pub(crate) use bound::{Arithmetic, Bound};
pub(crate) use format::{Format, Layout};
pub(crate) use method::{Method, fallbacks, shortcut};

use crate::device::Limits;
use crate::names::named_enum;
use crate::plan::ScanShape;
use crate::runtime::Source;
use crate::space::Norm;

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
        /// Register-tiled f32 sums, for any GPU.
        Tiled = "tiled",
        /// f32 sums in wide vectors, for CPU devices.
        Vector = "vector",
        /// f16 on the tensor cores of NVIDIA GPUs of compute capability 8.0 and up.
        Tensor = "tensor",
        /// f16 on the tensor cores of NVIDIA GPUs of compute capability 9.0.
        Hopper = "hopper",
        /// int8 on the same tensor cores.
        HopperInt8 = "hopper-int8",
        /// int8 on CPU devices with AVX-512 VNNI.
        Vnni = "vnni",
        /// A tree of boxes that skips most points, for few dimensions, on any OpenCL device.
        Pruned = "pruned",
    }
}

/// What a scan kernel is built for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scan {
    pub bound: Bound,
    /// The queries of one cloud.
    pub queries: usize,
    /// Whether pairs need equal labels or unequal ones, if there are labels.
    pub wants_same_label: Option<bool>,
}

impl Scan {
    /// Many queries and no labels.
    pub fn plain(bound: Bound) -> Self {
        Self { bound, queries: usize::MAX, wants_same_label: None }
    }

    fn dimensions(&self) -> usize {
        self.bound.space.dimensions()
    }

    /// The hits that int8 gives for each point within the radius. Its residuals grow with the root
    /// of the dimensions, and the spread of distances does not.
    fn int8_inflation(&self) -> f64 {
        ((self.dimensions() as f64).sqrt() / 3.0).max(2.0)
    }

    /// The source of a `distance_scores` kernel: the shared files, then the strategy's own.
    fn source(
        &self,
        files: &[(&'static str, &'static str)],
        shape: &ScanShape,
        parameters: &[(&'static str, usize)],
    ) -> Source {
        let labels = self.wants_same_label.map(|is| if is { "SAME_LABEL" } else { "OTHER_LABELS" });
        let flags = labels.into_iter().chain([self.bound.score_macro()]).map(|name| (name, 1));
        let defines = parameters.iter().copied().chain([("LANES", shape.lanes)]).chain(flags);
        let source = Source::default()
            .with_files(&[kernel_file!("common.cl"), kernel_file!("scan.cl")])
            .with_files(files);
        defines.fold(source, |source, (name, value)| source.define(name, value))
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

    /// How it scores pairs for this norm, if it can.
    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic>;

    /// Whether the device has what the kernel needs.
    fn runs_on(&self, limits: &Limits) -> bool;

    /// Whether `auto` should use it there, given that it runs.
    fn suits(&self, _limits: &Limits, _dimensions: usize) -> bool {
        true
    }

    /// Whether `auto` should use it for a few queries, whose time is that of reading the points.
    fn is_compact(&self) -> bool {
        false
    }

    /// How the points are packed, whatever the number of queries.
    fn layout(&self, limits: &Limits, dimensions: usize) -> Layout;

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel;
}

/// Fastest first.
pub(crate) const SCREENS: &[&dyn Screen] = &[
    &nvidia::Hopper(nvidia::INT8),
    &nvidia::Hopper(Format::F16),
    &nvidia::Tensor,
    &cpu::Vnni,
    &tiled::Tiled,
    &cpu::Vector,
    &direct::Direct,
];

/// Names a kernel file and embeds it.
macro_rules! kernel_file {
    ($path:literal) => {
        ($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/cl/", $path)))
    };
}
pub(crate) use kernel_file;
