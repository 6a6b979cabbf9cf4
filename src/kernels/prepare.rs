//! The kernels of `prepare.cl`. Each takes the rows from `first` to `end`.

use super::launcher::kernels;
use super::sources::{source_for_rows, with_hook};
use crate::compute::{Buffer, Source};
use crate::model::{ElementType, Hook, HookKind, Limits, Metric, kernel_file};

kernels! {
    /// A work-item for each row.
    CheckRows = "check_rows" {
        rows: &'a Buffer,
        first_bad: &'a Buffer,
        first: usize,
        end: usize,
        columns: usize,
        is_box: bool,
    }

    /// A work-item for each byte.
    GatherRows = "gather_rows" {
        rows: &'a Buffer,
        gathered: &'a Buffer,
        list: &'a Buffer,
        first: usize,
        end: usize,
        size: usize,
    }

    /// A work-item for each row.
    ToSphere = "to_sphere" {
        rows: &'a Buffer,
        vectors: &'a Buffer,
        first: usize,
        end: usize,
    }

    /// A work-item for each value.
    MapRows = "map_rows" {
        rows: &'a Buffer,
        mapped: &'a Buffer,
        data: &'a Buffer,
        first: usize,
        end: usize,
        columns: usize,
        first_index: usize,
        is_query: bool,
    }
}

pub(crate) fn prepare_source(
    limits: &Limits,
    metric: Metric,
    element: ElementType,
    hook: Option<&Hook>,
) -> Source {
    let source = source_for_rows(limits, metric).with_files(&[kernel_file!("prepare.cl")]);
    with_hook(source.define("ELEMENT", element.opencl_name()), hook, HookKind::Pre)
}
