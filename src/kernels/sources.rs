//! How programs start: the files and the parameters that several of them share.

use crate::compute::Source;
use crate::model::{
    ElementType, Finisher, Hook, HookKind, KernelFile, Limits, Metric, Norm, RowForm, Scaling,
    kernel_file,
};
use crate::plan::{first_merge_width, measured_together};

pub(super) const SEARCH: KernelFile = kernel_file!("search.cl");
pub(super) const PAIRS: KernelFile = kernel_file!("pairs.cl");
pub(super) const STORES: KernelFile = kernel_file!("stores.cl");

pub(super) fn common_source(limits: &Limits) -> Source {
    Source::default()
        .with_files(&[kernel_file!("common.cl")])
        .define("SOLO", u8::from(limits.is_cpu()))
        .define("FP64", u8::from(Finisher::of(limits) == Finisher::Device))
}

/// Starts a program that reads rows: the caller's own, or framed ones where the host finishes.
pub(super) fn source_for_rows(limits: &Limits, metric: Metric) -> Source {
    let source = source_for_values(limits, metric);
    match Finisher::of(limits) {
        Finisher::Device => {
            source.with_files(&[metric.definition().kernel_file, kernel_file!("metric.cl")])
        }
        Finisher::Host => source,
    }
}

/// The same for a program that has to know only how the metric places rows, and measures none.
pub(super) fn source_for_values(limits: &Limits, metric: Metric) -> Source {
    let definition = metric.definition();
    let norm = match definition.norm {
        Norm::Euclidean => "NORM_EUCLIDEAN",
        Norm::Sum => "NORM_SUM",
        Norm::Maximum => "NORM_MAXIMUM",
        Norm::Product => "NORM_PRODUCT",
    };
    let source = common_source(limits).define(norm, "");
    if Finisher::of(limits) == Finisher::Host {
        return source;
    }
    let form = match definition.form {
        RowForm::Coordinates => "ROWS_ARE_COORDINATES",
        RowForm::Bits => "ROWS_ARE_BITS",
        RowForm::Degrees => "ROWS_ARE_DEGREES",
    };
    let scaling = match definition.scaling {
        Scaling::None => "SCALING_NONE",
        Scaling::UnitLength => "SCALING_UNIT_LENGTH",
        Scaling::ShortQueries => "SCALING_SHORT_QUERIES",
    };
    source
        .with_files(&[kernel_file!("elements.cl")])
        .define("FLUSHES_F32", u8::from(!limits.f32_denormals))
        .define(form, "")
        .define(scaling, "")
}

/// Starts a program that reads rows in a frame. It holds the kernel that fits one.
pub(super) fn source_for_framing(limits: &Limits, metric: Metric, element: ElementType) -> Source {
    source_for_rows(limits, metric)
        .with_files(&[SEARCH, kernel_file!("space.cl"), kernel_file!("frame.cl")])
        .define("ELEMENT", element.opencl_name())
}

/// Starts a program that estimates and measures pairs of the caller's rows.
pub(super) fn source_for_pairs(
    limits: &Limits,
    metric: Metric,
    points: ElementType,
    queries: ElementType,
) -> Source {
    with_types(with_sort(source_for_rows(limits, metric), limits), [points, queries])
        .with_files(&[SEARCH, kernel_file!("ranking.cl"), kernel_file!("estimate.cl")])
        .define("TOGETHER", measured_together(limits))
}

pub(super) fn with_types(source: Source, [points, queries]: [ElementType; 2]) -> Source {
    source
        .define("POINT", points.opencl_name())
        .define("QUERY", queries.opencl_name())
        .define("HAS_F64_ROWS", u8::from([points, queries].contains(&ElementType::F64)))
}

pub(super) fn with_sort(source: Source, limits: &Limits) -> Source {
    source.with_files(&[kernel_file!("sort.cl")]).define("FIRST_WIDTH", first_merge_width(limits))
}

pub(super) fn with_box(source: Source, wraps: bool) -> Source {
    if wraps { source.define("WRAPS", "") } else { source }
}

pub(super) fn with_hook(source: Source, hook: Option<&Hook>, kind: HookKind) -> Source {
    match hook {
        Some(hook) => Source { hook: hook.function(kind), ..source }.define("HAS_HOOK", ""),
        None => source,
    }
}
