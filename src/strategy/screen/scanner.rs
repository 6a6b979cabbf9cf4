//! What sets one screen apart from another.

use crate::compute::Source;
use crate::kernels::scan_source;
use crate::model::{
    Arithmetic, Bound, KernelFile, LabelRule, Layout, Limits, Norm, Space, Strategy,
};
use crate::plan::ScanShape;

/// What a scan kernel is built for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scan {
    pub bound: Bound,
    /// The queries of one cloud.
    pub queries: usize,
    pub labels: Option<LabelRule>,
    /// Whether its rows are visits to cells.
    pub by_cells: bool,
}

impl Scan {
    /// Many queries, no labels, and all the tiles.
    pub fn plain(bound: Bound) -> Self {
        Self { bound, queries: usize::MAX, labels: None, by_cells: false }
    }

    pub fn of(self, queries: usize) -> Self {
        Self { queries, ..self }
    }

    pub fn dimensions(&self) -> usize {
        self.bound.space.dimensions()
    }

    /// The hits that int8 gives for each point within the radius. Its residuals grow with the root
    /// of the dimensions, and the spread of distances does not. Bits have none, but many ties.
    pub fn int8_inflation(&self) -> f64 {
        if self.bound.arithmetic == Arithmetic::SharedBits {
            return 2.0;
        }
        let root = (self.dimensions() as f64).sqrt();
        (root / 3.0).max(2.0).max((root / 12.0).exp())
    }

    /// The same for f16. Its residuals are small, and in very wide rows the sums' error counts.
    pub fn f16_inflation(&self, layout: Layout) -> f64 {
        // That error, in standard deviations of the distances of normal data.
        let margin = layout.additions() as f64 * (self.dimensions() as f64).sqrt() * 1e-6;
        1.5 * (3.5 * margin).exp().min(60.0)
    }

    /// The source of a `distance_scores` kernel: the shared files, then the strategy's own.
    pub fn source(
        &self,
        files: &[KernelFile],
        shape: &ScanShape,
        parameters: &[(&'static str, usize)],
    ) -> Source {
        let labels = self.labels.map(|rule| match rule {
            LabelRule::Same => "SAME_LABEL",
            LabelRule::Other => "OTHER_LABELS",
        });
        let counts_bits = self.bound.arithmetic == Arithmetic::SharedBits;
        let flags = [labels, counts_bits.then_some("COUNTS_BITS"), Some(self.bound.score_macro())];
        let flags = flags.into_iter().flatten().map(|name| (name, 1));
        let defines = parameters
            .iter()
            .copied()
            .chain([("LANES", shape.lanes), ("VISITS", self.by_cells.into())])
            .chain(flags);
        let source = scan_source().with_files(files);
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

/// The part of a screen that is its own: its arithmetic, its layout and its scan kernel.
pub(crate) trait Scanner: Sync {
    fn strategy(&self) -> Strategy;

    /// How it scores pairs for this norm, if it can.
    fn arithmetic(&self, norm: Norm) -> Option<Arithmetic>;

    /// Whether the device has what the kernel needs.
    fn runs_on(&self, limits: &Limits) -> bool;

    /// Whether `auto` should use it there, given that it runs.
    fn suits(&self, _limits: &Limits, _dimensions: usize) -> bool {
        true
    }

    /// How the points are packed, whatever the number of queries.
    fn layout(&self, limits: &Limits, space: Space) -> Layout;

    fn kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel;

    /// The same, with the rate that `clknn tune` has measured.
    fn tuned_kernel(&self, limits: &Limits, scan: &Scan) -> ScanKernel {
        let (mut kernel, factor) =
            (self.kernel(limits, scan), limits.tuning.factor(self.strategy()));
        kernel.shape.products_per_second *= factor;
        // Faster products make a hit no cheaper.
        kernel.shape.products_per_hit *= factor;
        kernel
    }
}
