//! The sources of the kernels that are not a strategy's own scan.

use crate::device::Limits;
use crate::hook::HookKind;
use crate::plan::{TreePlan, first_merge_width, is_cpu, measured_together};
use crate::points::ElementType;
use crate::runtime::Source;
use crate::strategy::{Bound, Format, kernel_file};
use crate::{Hook, Metric};

type File = (&'static str, &'static str);

const TERMS: File = kernel_file!("terms.cl");
const SPACE: File = kernel_file!("space.cl");
const SORT: File = kernel_file!("sort.cl");
const TREE_LAYOUT: File = kernel_file!("pruned/layout.cl");

fn metric_macro(metric: Metric) -> &'static str {
    match metric {
        Metric::Euclidean => "METRIC_EUCLIDEAN",
        Metric::SqEuclidean => "METRIC_SQEUCLIDEAN",
        Metric::Cosine => "METRIC_COSINE",
        Metric::Dot => "METRIC_DOT",
        Metric::Manhattan => "METRIC_MANHATTAN",
        Metric::Chebyshev => "METRIC_CHEBYSHEV",
        Metric::Hamming => "METRIC_HAMMING",
        Metric::Jaccard => "METRIC_JACCARD",
        Metric::Haversine => "METRIC_HAVERSINE",
    }
}

impl Source {
    pub fn with_files(mut self, files: &[File]) -> Self {
        self.files.extend(files);
        self
    }

    pub fn define(mut self, name: &'static str, value: impl ToString) -> Self {
        self.defines.push((name, value.to_string()));
        self
    }

    fn common(limits: &Limits) -> Self {
        let source = Self::default().with_files(&[kernel_file!("common.cl")]);
        source.define("SOLO", u8::from(is_cpu(limits))).define("FP64", u8::from(limits.fp64))
    }

    /// Starts a program that reads rows: the caller's own, or without fp64 framed ones.
    fn for_rows(limits: &Limits, metric: Metric) -> Self {
        let f64_files = [kernel_file!("elements.cl"), kernel_file!("metric.cl")];
        Self::common(limits)
            .with_files(if limits.fp64 { &f64_files } else { &[] })
            .define("FLUSHES_F32", u8::from(!limits.f32_denormals))
            .define(metric_macro(metric), "")
    }

    fn for_framing(limits: &Limits, metric: Metric, element: ElementType) -> Self {
        let files = [TERMS, SPACE, kernel_file!("frame.cl")];
        Self::for_rows(limits, metric)
            .with_files(if limits.fp64 { &files } else { &files[..2] })
            .define("ELEMENT", element.opencl_name())
    }

    fn with_hook(self, hook: Option<&Hook>, kind: HookKind) -> Self {
        match hook {
            Some(hook) => Self { hook: hook.function(kind), ..self }.define("HAS_HOOK", ""),
            None => self,
        }
    }

    pub fn prepare(
        limits: &Limits,
        metric: Metric,
        element: ElementType,
        hook: Option<&Hook>,
    ) -> Self {
        Self::for_rows(limits, metric)
            .with_files(&[kernel_file!("prepare.cl")])
            .define("ELEMENT", element.opencl_name())
            .with_hook(hook, HookKind::Pre)
    }

    pub fn pack(limits: &Limits, bound: Bound, element: ElementType, format: Format) -> Self {
        let mut source = Self::for_framing(limits, bound.space.metric, element)
            .with_files(&[bound.file(), kernel_file!("pack.cl")])
            .define(bound.score_macro(), "");
        source.defines.extend(format.defines());
        source
    }

    pub fn select(limits: &Limits, bound: Bound) -> Self {
        Self::common(limits)
            .with_files(&[
                TERMS,
                bound.file(),
                kernel_file!("filter.cl"),
                kernel_file!("quantile.cl"),
                kernel_file!("select.cl"),
            ])
            .define(bound.score_macro(), "")
    }

    /// The kernels that work in f64: `finish` and the exact route.
    pub fn finish(
        limits: &Limits,
        metric: Metric,
        [points, queries]: [ElementType; 2],
        hook: Option<&Hook>,
    ) -> Self {
        Self::for_rows(limits, metric)
            .with_files(&[TERMS, SORT, kernel_file!("ranking.cl")])
            .with_files(&[kernel_file!("finish.cl"), kernel_file!("exact.cl")])
            .define("POINT", points.opencl_name())
            .define("QUERY", queries.opencl_name())
            .define("FIRST_WIDTH", first_merge_width(limits))
            .define("TOGETHER", measured_together(limits))
            .with_hook(hook, HookKind::Post)
    }

    /// The kernels that find equal rows, which they read in words of `word_bytes`.
    pub fn duplicates(limits: &Limits, word_bytes: usize) -> Self {
        let word = match word_bytes {
            8 => "ulong",
            4 => "uint",
            2 => "ushort",
            _ => "uchar",
        };
        Self::common(limits).with_files(&[kernel_file!("duplicates.cl")]).define("WORD", word)
    }

    /// The kernels that order rows and build a tree, which is the same for every metric.
    pub fn tree(limits: &Limits, plan: &TreePlan, element: ElementType) -> Self {
        Self::for_framing(limits, Metric::Euclidean, element)
            .with_files(&[SORT, kernel_file!("pruned/curve.cl")])
            .with_files(&[TREE_LAYOUT, kernel_file!("pruned/tree.cl")])
            .define("DIMENSIONS", plan.dimensions)
            .define("FIRST_WIDTH", first_merge_width(limits))
    }

    pub fn walk(
        limits: &Limits,
        plan: &TreePlan,
        (metric, queries): (Metric, ElementType),
        k: usize,
    ) -> Self {
        Self::for_rows(limits, metric)
            .with_files(&[TERMS, TREE_LAYOUT])
            .with_files(&[kernel_file!("pruned/best.cl"), kernel_file!("pruned/walk.cl")])
            .define("CAPACITY", plan.capacity(limits, k))
            .define("DIMENSIONS", plan.dimensions)
            .define("QUERY", queries.opencl_name())
            .define("TALLIES", TreePlan::TALLIES)
            .define("UNROLLED", plan.unrolled_parts(limits))
    }
}
