//! Writes out the programs that each GPU would build, for `.ci/compile_kernels.py`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use ndarray::Array2;

use super::gpus::gpus;
use crate::device::Limits;
use crate::points::ElementType;
use crate::runtime::Source;
use crate::strategy::{self, Screen};
use crate::{Element, Points, Strategy, f16};

/// A kernel that is built for its dimension has a variant for each; these span its regimes.
const DIMENSIONS: [usize; 6] = [3, 32, 96, 128, 768, 4096];
const QUERY_COUNTS: [usize; 7] = [1, 16, 32, 64, 128, 1024, usize::MAX];

fn element_types(limits: &Limits) -> Vec<ElementType> {
    fn of<T: Element + Default>() -> ElementType {
        Points::from(&Array2::<T>::default((0, 0))).element_type()
    }
    if limits.fp64 {
        vec![of::<f32>(), of::<f64>(), of::<f16>(), of::<u8>(), of::<i8>()]
    } else {
        vec![of::<f32>()]
    }
}

/// Whatever `auto` may start with or step down to.
fn screens(limits: &Limits, dimensions: usize) -> impl Iterator<Item = &'static dyn Screen> {
    strategy::choices(Strategy::Auto, limits, dimensions)
}

/// Each program with a name, which need not be unique.
fn programs(limits: &Limits) -> Vec<(String, Source)> {
    let elements = element_types(limits);
    let mut programs = vec![("select".to_owned(), Source::select(limits))];
    for dimensions in DIMENSIONS {
        for screen in screens(limits, dimensions) {
            for queries in QUERY_COUNTS {
                let source = screen.kernel(limits, dimensions, queries).source;
                programs.push((format!("scan-{}", screen.strategy()), source));
            }
            for &element in &elements {
                let format = screen.layout(limits, dimensions).format;
                let name = format!("pack-{}", element.opencl_name);
                programs.push((name, Source::pack(limits, element, format)));
            }
        }
    }
    for word_bytes in [1, 2, 4, 8] {
        programs.push(("duplicates".to_owned(), Source::duplicates(limits, word_bytes)));
    }
    if limits.fp64 {
        for &points in &elements {
            for &queries in &elements {
                let name = format!("finish-{}-{}", points.opencl_name, queries.opencl_name);
                programs.push((name, Source::finish(limits, points, queries)));
            }
        }
    }
    programs
}

/// Writes `NAME.cl`, and the binary's rewrite, if any, to `NAME.rewrite` with a tab in each line.
fn write(stem: &Path, source: &Source) {
    fs::write(stem.with_extension("cl"), source.text()).unwrap();
    if let Some(replacements) = source.rewrite_binary {
        let lines = replacements.iter().map(|(pattern, new)| format!("{pattern}\t{new}\n"));
        fs::write(stem.with_extension("rewrite"), lines.collect::<String>()).unwrap();
    }
}

#[test]
#[ignore = "writes to the folder that CLKNN_KERNELS names"]
fn write_each_gpus_programs() {
    let root = PathBuf::from(std::env::var_os("CLKNN_KERNELS").expect("CLKNN_KERNELS is not set"));
    for (gpu, limits) in gpus() {
        let folder = root.join(gpu);
        fs::create_dir_all(&folder).unwrap();
        let (mut seen, mut programs) = (HashSet::new(), programs(&limits));
        programs.retain(|(_, source)| seen.insert(source.clone()));
        assert!(programs.iter().any(|(name, _)| name == "scan-tiled"), "{gpu} lacks `tiled`");
        for (number, (name, source)) in programs.iter().enumerate() {
            write(&folder.join(format!("{name}-{number}")), source);
        }
    }
}
