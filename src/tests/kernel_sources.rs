//! Writes out the programs that each GPU would build, for `.ci/compile_kernels.py`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::gpus::gpus;
use crate::kernels::{
    KeyedRows, Measured, all_atoms_source, cells_source, duplicates_source, exchange_source,
    finish_source, fused_source, hits_source, images_source, inbox_source, lists_source,
    pack_source, pairwise_source, party_source, prepare_source, probe_source, select_source,
    shortlist_source, slices_source, slopes_source, spoil_source, tallies_source, tree_source,
    vet_source, walk_source,
};
use crate::model::{Clouds, ElementType, Hook, LabelRule, Limits, Metric, Packing, Space};
use crate::opencl::Source;
use crate::plan::{FusedPlan, Load, MemoryPlan, Summing, TreePlan, WalkPlan, Walker};
use crate::strategy::{Pass, Scan, serving};

/// A kernel that is built for its dimension has a variant for each; these span its regimes.
const COLUMNS: [usize; 6] = [3, 32, 96, 128, 768, 4096];
const QUERY_COUNTS: [usize; 7] = [1, 16, 32, 64, 128, 1024, usize::MAX];

type Programs = Vec<(String, Source)>;

/// Every type with the Euclidean metric, and every metric with one type.
fn element_types(limits: &Limits, metric: Metric) -> Vec<ElementType> {
    use crate::model::ElementType::{F16, F32, F64, I8, U8};
    match metric {
        _ if !limits.fp64 => vec![F32],
        Metric::Euclidean => vec![F32, F64, F16, U8, I8],
        Metric::Hamming | Metric::Jaccard => vec![U8],
        Metric::Haversine => vec![F64],
        _ => vec![F32],
    }
}

/// Every screen that can be asked for by name, which includes whatever `auto` may use.
fn add_screens(programs: &mut Programs, limits: &Limits, space: Space) {
    for choice in serving(limits, space) {
        let Some((scanner, packing)) = choice.screen() else { continue };
        let bound = packing.bound;
        let has_labels = space.metric == Metric::Euclidean && space.columns == 128;
        let rules = if has_labels {
            &[None, Some(LabelRule::Same), Some(LabelRule::Other)][..]
        } else {
            &[None]
        };
        for &labels in rules {
            for queries in QUERY_COUNTS {
                let scan = Scan { queries, labels, ..Scan::plain(bound) };
                programs.push((
                    format!("scan-{}", scanner.strategy()),
                    scanner.kernel(limits, &scan).source,
                ));
            }
        }
        if space.metric == Metric::Euclidean && [32, 768].contains(&space.columns) {
            let source =
                scanner.kernel(limits, &Scan { by_cells: true, ..Scan::plain(bound) }).source;
            programs.push((format!("scan-{}", scanner.strategy()), source));
        }
        if space == Space::euclidean(32) && !packing.layout.format.is_integer() {
            let prefix = Packing {
                prefix_of: Some(Space { metric: Metric::Cosine, columns: 384 }),
                ..packing
            };
            programs
                .push(("pack-prefix".to_owned(), pack_source(limits, prefix, ElementType::F32)));
        }
        programs.push(("select".to_owned(), select_source(limits, bound)));
        let elements = [element_types(limits, space.metric)[0]; 2];
        let hits = hits_source(
            limits,
            Measured { space, elements, wraps: false, are_images: false },
            bound,
        );
        programs.push((format!("hits-{}", space.metric), hits));
        for element in element_types(limits, space.metric) {
            let name = format!("pack-{}-{}", space.metric, element.opencl_name());
            programs.push((name, pack_source(limits, packing, element)));
        }
    }
}

fn add_trees(programs: &mut Programs, limits: &Limits, metric: Metric) {
    let dimensions = if metric == Metric::Euclidean { &[1, 3, 8, 12][..] } else { &[3] };
    for &columns in dimensions.iter().filter(|_| TreePlan::supports(Space { metric, columns: 3 })) {
        let (plan, elements) = (TreePlan::new(limits, columns, 1), element_types(limits, metric));
        for &element in &elements[..if columns == 3 { elements.len() } else { 1 }] {
            programs.push(("tree".to_owned(), tree_source(limits, &plan, element)));
            let is_last = columns == 3 && element == elements[elements.len() - 1];
            let space = Space { metric, columns };
            let plain = Measured { space, elements: [element; 2], wraps: false, are_images: false };
            let in_box = Measured { wraps: true, ..plain };
            let is_usual = metric == Metric::Euclidean && columns == 3 && element == elements[0];
            let items = WalkPlan::item_capacities(limits).iter().map(|&room| Walker::Item(room));
            let walkers = items.take(if is_usual { 2 } else { 1 });
            for walker in walkers.chain([Walker::Group, Walker::GroupInScratch]) {
                for measured in [plain].into_iter().chain(is_usual.then_some(in_box)) {
                    let walk = walk_source(limits, measured, walker, is_last);
                    programs.push((format!("walk-{metric}-{columns}-{walker:?}"), walk));
                }
            }
            for measured in [plain].into_iter().chain(is_usual.then_some(in_box)) {
                let party = party_source(limits, measured, is_last);
                programs.push((format!("walk-{metric}-{columns}-party"), party));
            }
        }
    }
}

fn add_f64_work(programs: &mut Programs, limits: &Limits, metric: Metric) {
    // SAFETY: it reads no array, and is never run.
    let hook = unsafe { Hook::new("return weight;") }.with("weight", 1.0);
    let elements = element_types(limits, metric);
    for &points in &elements {
        let hook = (points == ElementType::F32).then_some(&hook);
        let name = format!("{metric}-{}", points.opencl_name());
        programs.push((format!("prepare-{name}"), prepare_source(limits, metric, points, hook)));
        for queries in [points, elements[0]] {
            let finish = finish_source(limits, metric, [points, queries], false, hook);
            programs.push((format!("finish-{name}"), finish));
            programs.push((
                "slices".to_owned(),
                slices_source(limits, metric, [points, queries], false, hook),
            ));
        }
        let space = Space { metric, columns: 32 };
        let wraps = metric == Metric::Euclidean && points == ElementType::F64;
        let measured = Measured { space, elements: [points; 2], wraps, are_images: false };
        programs.push((format!("lists-{name}"), lists_source(limits, measured, hook)));
        if wraps {
            let space = Space::euclidean(3);
            let of_atoms = Measured { space, wraps: false, are_images: true, ..measured };
            programs.push(("all-atoms".to_owned(), all_atoms_source(limits, points)));
            programs.push(("images".to_owned(), images_source(limits, points)));
            programs.push(("lists-images".to_owned(), lists_source(limits, of_atoms, None)));
            programs.push(("walk-images-party".to_owned(), party_source(limits, of_atoms, false)));
            programs.push((
                format!("finish-{name}"),
                finish_source(limits, metric, [points; 2], true, None),
            ));
        }
        if !space.is_on_bits() {
            let pairwise = pairwise_source(limits, metric, [points; 2], Summing::of(limits, space));
            programs.push((format!("pairwise-{name}"), pairwise));
        }
    }
}

/// Each tiling and each way of selecting, and each type of row once.
fn add_tensor_fused(programs: &mut Programs, limits: &Limits) {
    use crate::model::ElementType::{Bf16, F16, F32, F64, U8};
    use crate::model::Metric::{Cosine, Dot, Euclidean};
    let budget = MemoryPlan::new(limits, None, None).unwrap().budget(limits, 1);
    for (metric, element, [points, queries, columns, k], has_labels) in [
        (Euclidean, F16, [4096, 1_000_000, 128, 1], false),
        (Euclidean, F16, [4096, 1_000_000, 128, 1], true),
        (Cosine, F32, [16_384, 1_000_000, 768, 1], false),
        (Dot, Bf16, [1_000_000, 32, 768, 10], false),
        (Euclidean, F32, [1024, 4096, 100, 20], true),
        (Cosine, F64, [100_000, 1, 64, 10], false),
        (Euclidean, U8, [1024, 100_000, 33, 4], false),
    ] {
        let space = Space { metric, columns };
        let load = Load { queries, k, ..Load::expected(space, element, &Clouds::single(points)) };
        let Some(pass) = Pass::new(limits, &load, &budget, has_labels) else { continue };
        let [scan, finish] = pass.sources(limits, &KeyedRows { space, elements: [element; 2] });
        let name = if scan.rewrite_binary.is_some() { "hopper" } else { "tensor" };
        programs.extend([(format!("scan-{name}-fused"), scan), ("finish-keys".to_owned(), finish)]);
    }
}

/// Each way of estimating, each size of element, and both capacities. They are slow to compile.
fn add_fused(programs: &mut Programs, limits: &Limits) {
    use crate::model::ElementType::{F32, F64, U8};
    use crate::model::Metric::{Chebyshev, Cosine, Dot, Euclidean};
    for (metric, element, k) in [
        (Euclidean, F32, 1),
        (Euclidean, F32, 32),
        (Euclidean, F64, 32),
        (Chebyshev, U8, 32),
        (Cosine, F32, 32),
        (Dot, F64, 32),
    ] {
        let load = Load::expected(Space { metric, columns: 32 }, element, &Clouds::single(100));
        let plan = FusedPlan::new(limits, &Load { k, ..load }).unwrap();
        programs.push((
            format!("scan-fused-{metric}"),
            fused_source(limits, metric, element, element, plan),
        ));
    }
}

fn add_cuda_calls(programs: &mut Programs, limits: &Limits) {
    programs.extend([("exchange".into(), exchange_source()), ("probe".into(), probe_source())]);
    programs.push(("slopes".into(), slopes_source(limits, Metric::Cosine, [ElementType::F16; 2])));
    // Only a tensor has bf16, and no other test builds for it.
    let (space, elements) = (Space::euclidean(3), [ElementType::Bf16; 2]);
    let measured = Measured { space, elements, wraps: false, are_images: false };
    programs.extend([
        ("bf16-finish".into(), finish_source(limits, Metric::Cosine, elements, false, None)),
        (
            "bf16-pairwise".into(),
            pairwise_source(limits, Metric::Dot, elements, Summing::ByMatrices),
        ),
        ("bf16-walk".into(), walk_source(limits, measured, Walker::Group, false)),
        ("bf16-lists".into(), lists_source(limits, measured, None)),
    ]);
    programs.push(("spoil".into(), spoil_source(limits, Metric::Cosine, ElementType::Bf16)));
    for metric in [Metric::Euclidean, Metric::Cosine, Metric::Dot, Metric::Haversine] {
        let vet = |element| (format!("vet-{metric}"), vet_source(limits, metric, element));
        programs.extend(element_types(limits, metric).into_iter().map(vet));
    }
}

/// Each program with a name, which need not be unique.
fn programs(limits: &Limits) -> Programs {
    let duplicates = |word_bytes| ("duplicates".to_owned(), duplicates_source(limits, word_bytes));
    let mut programs = [1, 2, 4, 8].map(duplicates).to_vec();
    programs.push(("tallies".to_owned(), tallies_source(limits)));
    programs.push(("cells".to_owned(), cells_source(limits)));
    for &metric in Metric::ALL {
        let columns = if metric == Metric::Euclidean { &COLUMNS[..] } else { &[32] };
        for &columns in columns {
            add_screens(&mut programs, limits, Space { metric, columns });
        }
        add_trees(&mut programs, limits, metric);
        if limits.fp64 {
            add_f64_work(&mut programs, limits, metric);
        } else {
            programs.push((format!("shortlist-{metric}"), shortlist_source(limits, metric)));
        }
    }
    if limits.fp64 {
        add_fused(&mut programs, limits);
        add_tensor_fused(&mut programs, limits);
        programs.push(("inbox".to_owned(), inbox_source(limits)));
    }
    if limits.nvidia_capability.is_some() {
        add_cuda_calls(&mut programs, limits);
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
        let has = |wanted: &str| programs.iter().any(|(name, _)| name == wanted);
        assert!(has("scan-tiled"), "{gpu} lacks `tiled`");
        assert!(has("scan-tiled-int8"), "{gpu} lacks `tiled-int8`");
        let has_matrix_units = !["gfx906", "gfx1030", "tgllp", "sm_61"].contains(&gpu);
        assert_eq!([has("scan-tensor"), has("scan-tensor-int8")], [has_matrix_units; 2], "{gpu}");
        assert_eq!(has("scan-hopper-int8"), gpu == "sm_90", "{gpu}");
        for (number, (name, source)) in programs.iter().enumerate() {
            write(&folder.join(format!("{name}-{number}")), source);
        }
    }
}
