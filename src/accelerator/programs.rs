//! The sources of the kernels that all strategies share.

use crate::device::Limits;
use crate::plan::{is_cpu, measured_together};
use crate::points::ElementType;
use crate::runtime::Source;
use crate::strategy::{Format, kernel_file};

type File = (&'static str, &'static str);

const BOUND: File = kernel_file!("bound.cl");
const ELEMENTS: File = kernel_file!("elements.cl");
const RANKING: File = kernel_file!("ranking.cl");

impl Source {
    fn shared(
        limits: &Limits,
        files: &[File],
        defines: impl IntoIterator<Item = (&'static str, String)>,
    ) -> Self {
        let flags = [("SOLO", is_cpu(limits)), ("FLUSHES_F32", !limits.f32_denormals)];
        let flags = flags.map(|(name, on)| (name, u8::from(on).to_string()));
        Self {
            files: [&[kernel_file!("common.cl")], files].concat(),
            defines: flags.into_iter().chain(defines).collect(),
            rewrite_binary: None,
        }
    }

    pub fn pack(limits: &Limits, element: ElementType, format: Format) -> Self {
        let files = [ELEMENTS, BOUND, kernel_file!("pack.cl")];
        let own = [
            ("ELEMENT", element.opencl_name.to_owned()),
            ("PRECENTRED", u8::from(!limits.fp64).to_string()),
        ];
        let files = if limits.fp64 { &files } else { &files[1..] };
        Self::shared(limits, files, own.into_iter().chain(format.defines()))
    }

    pub fn select(limits: &Limits) -> Self {
        Self::shared(limits, &[BOUND, kernel_file!("select.cl")], [])
    }

    /// The kernels that work in f64: `finish` and the exact route.
    pub fn finish(limits: &Limits, points: ElementType, queries: ElementType) -> Self {
        let files = [ELEMENTS, RANKING, kernel_file!("finish.cl"), kernel_file!("exact.cl")];
        let defines = [
            ("POINT", points.opencl_name.to_owned()),
            ("QUERY", queries.opencl_name.to_owned()),
            ("TOGETHER", measured_together(limits).to_string()),
        ];
        Self::shared(limits, &files, defines)
    }

    /// The kernels that find equal rows, which they read in words of `word_bytes`.
    pub fn duplicates(limits: &Limits, word_bytes: usize) -> Self {
        let word = match word_bytes {
            8 => "ulong",
            4 => "uint",
            2 => "ushort",
            _ => "uchar",
        };
        Self::shared(limits, &[kernel_file!("duplicates.cl")], [("WORD", word.to_owned())])
    }
}
