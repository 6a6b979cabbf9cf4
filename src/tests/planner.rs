//! The planner's promises, on each vendor's limits and with no device.

use super::gpus::gpus;
use crate::model::{
    Capacity, DeviceKind, ElementType, Limits, Packing, Space, Strategy, VendorInstructions,
};
use crate::plan::ledger::fastest;
use crate::plan::{
    Attempt, BandPlan, Budget, CellPlan, ChunkPlan, ExactPlan, Experience, Experiences, Load,
    MemoryPlan, Residence, Room, Shape, query_group_size,
};
use crate::strategy::{
    Choice, Estimating, Scan, ScanKernel, Scanner, offers, serving, to_build_for,
};

/// Points, dimensions, queries and k.
const SHAPES: [(usize, usize, usize, usize); 9] = [
    (1, 1, 1, 1),
    (300, 3, 1_000_000, 300),
    (10_000, 128, 100, 100),
    (70_000, 1, 70_000, 2),
    (1_000_000, 128, 1, 10),
    (1_000_000, 128, 10_000, 10),
    (500_000, 768, 10_000, 100),
    (100_000, 16, 500, 100_000),
    (5_000, 4096, 65, 1),
];

fn load(points: usize, dimensions: usize, queries: usize, k: usize) -> Load {
    let (space, element) = (Space::euclidean(dimensions), ElementType::F32);
    Load {
        space,
        element,
        clouds: 1,
        cloud_points: points,
        most_points: points,
        queries,
        k,
        is_within: false,
        wraps: false,
        is_graph: false,
        is_mutual: false,
    }
}

fn estimating(limits: &Limits, load: Load) -> Estimating<'_> {
    Estimating::ordinary(limits, budget(limits, None), load)
}

fn fastest_of(estimating: Estimating<'_>) -> Strategy {
    fastest(&offers(&estimating, |_| true, |_| None)).unwrap().way
}

/// What an index of a million points is built for.
fn first_choice(limits: &Limits, dimensions: usize) -> Choice {
    to_build_for(&estimating(limits, load(1 << 20, dimensions, 10_000, 16)), true, &[]).unwrap()
}

fn screens(limits: &Limits, dimensions: usize) -> Vec<(&'static dyn Scanner, Packing)> {
    serving(limits, Space::euclidean(dimensions)).filter_map(Choice::screen).collect()
}

fn kernel(
    limits: &Limits,
    (scanner, packing): (&dyn Scanner, Packing),
    queries: usize,
) -> ScanKernel {
    scanner.kernel(limits, &Scan { queries, ..Scan::plain(packing.bound) })
}

fn work(points: usize, columns: usize, queries: usize, k: usize) -> Shape {
    Shape { points, fewest_points: points, queries, columns, k }
}

fn budget(limits: &Limits, user_limit: Option<u64>) -> Budget {
    MemoryPlan::new(limits, user_limit, None).unwrap().budget(limits, 1)
}

/// Visits each scan kernel of each GPU for each shape.
fn for_each_scan(mut visit: impl FnMut(&Limits, &ScanKernel, &Shape, String)) {
    for (gpu, limits) in gpus() {
        for (points, dimensions, queries, k) in SHAPES {
            for (screen, packing) in screens(&limits, dimensions) {
                let work = work(points, packing.layout.columns, queries, k);
                let context = format!("{} on {gpu} with {work:?}", screen.strategy());
                visit(&limits, &kernel(&limits, (screen, packing), queries), &work, context);
            }
        }
    }
}

#[test]
fn each_gpu_starts_with_its_fastest_strategy_and_can_step_down_to_direct() {
    for (gpu, limits) in gpus() {
        let expected = match gpu {
            "sm_90" => Strategy::HopperInt8,
            "gfx906" | "gfx1030" | "tgllp" | "sm_61" => Strategy::TiledInt8,
            _ => Strategy::TensorInt8,
        };
        assert_eq!(first_choice(&limits, 128).method.strategy(), expected, "{gpu}");
        let tightest =
            screens(&limits, 128).into_iter().max_by_key(|(_, packing)| packing.bound.arithmetic);
        assert_eq!(tightest.unwrap().0.strategy(), Strategy::Direct, "{gpu}");
        assert_eq!(first_choice(&limits, 3).method.strategy(), Strategy::Pruned, "{gpu}");
    }
}

#[test]
fn the_choice_follows_the_shape_the_data_and_the_rate_of_f64() {
    let [.., (_, turing), _, (_, hopper)] = gpus();
    let choose = fastest_of;
    for (load, expected) in [
        (load(100, 16, 100, 2), Strategy::Exact),
        (load(4096, 64, 4096, 4096), Strategy::Pairwise),
        (load(256, 3, 1_000_000, 1), Strategy::Fused),
        (load(1024, 128, 1_000_000, 1), Strategy::TensorFused),
        (load(1_000_000, 768, 10_000, 10), Strategy::HopperInt8),
        (load(20_000, 12_288, 2000, 10), Strategy::Hopper),
        (load(23, 4315, 64, 5), Strategy::Pairwise),
        (load(400_000, 4000, 30, 800), Strategy::Hopper),
        (Load { element: ElementType::U8, ..load(400_000, 4000, 30, 800) }, Strategy::HopperInt8),
    ] {
        assert_eq!(choose(estimating(&hopper, load)), expected, "{load:?}");
    }

    let int8 = Experience { queries: 200, missed: 100, ..Experience::default() };
    let experiences = Experiences { int8, ..Experiences::default() };
    let crowded =
        Estimating { experiences, ..estimating(&hopper, load(1_000_000, 768, 10_000, 10)) };
    assert_eq!(choose(crowded), Strategy::Hopper);
    let experiences = Experiences { f16: int8, ..experiences };
    assert_eq!(choose(Estimating { experiences, ..crowded }), Strategy::HopperInt8);

    let few = estimating(&hopper, load(100_000, 24, 300, 10));
    let after = |missed| {
        let tensor_fused = Experience::of_misses(3000, missed);
        let experiences = Experiences { tensor_fused, ..Experiences::default() };
        choose(Estimating { experiences, ..few })
    };
    assert_eq!([1, 1000].map(after), [Strategy::TensorFused, Strategy::Hopper]);

    let medium = load(10_000, 64, 100, 10);
    assert_eq!(choose(estimating(&hopper, medium)), Strategy::Exact);
    assert_eq!(choose(estimating(&turing, medium)), Strategy::TensorFused);
}

#[test]
fn an_index_for_one_short_search_takes_no_strategy_that_needs_a_trial() {
    let [.., (_, hopper)] = gpus();
    let choose = |(load, is_used_once): (Load, bool)| {
        let choice = to_build_for(&estimating(&hopper, load), !is_used_once, &[]);
        choice.unwrap().method.strategy()
    };
    let (short, long) = (load(300_000, 256, 2100, 70), load(1_000_000, 128, 10_000, 10));
    assert_eq!(choose((short, true)), Strategy::Hopper);
    assert_eq!([(short, false), (long, true)].map(choose), [Strategy::HopperInt8; 2]);
}

#[test]
fn rows_that_are_yet_to_be_checked_are_read_only_once() {
    let [.., (_, hopper)] = gpus();
    let choose = |owes_check| {
        let own = estimating(&hopper, load(1_000_000, 768, 1, 10));
        let own = Estimating { budget: Budget { owes_check, ..own.budget }, ..own };
        to_build_for(&own, false, &[]).unwrap().method.strategy()
    };
    assert_eq!([false, true].map(choose), [Strategy::Exact, Strategy::TensorFused]);
}

#[test]
fn measured_rates_overrule_the_guesses() {
    let [.., (_, turing), _, _] = gpus();
    let choose = |load, slow: &[Strategy]| {
        let mut limits = turing.clone();
        slow.iter().for_each(|&strategy| limits.tuning.set(strategy, 0.01));
        fastest_of(estimating(&limits, load))
    };
    let (wide, cloud) = (load(1_000_000, 768, 10_000, 10), load(100_000, 8, 100_000, 10));
    assert_eq!(choose(wide, &[]), Strategy::TensorInt8);
    assert_eq!(choose(wide, &[Strategy::TensorInt8, Strategy::Tensor]), Strategy::TiledInt8);
    assert_eq!(choose(cloud, &[]), Strategy::Pruned);
    assert_ne!(choose(cloud, &[Strategy::Pruned]), Strategy::Pruned);
}

#[test]
fn work_groups_fit_any_limit() {
    for (gpu, limits) in gpus() {
        for max_group_size in [1, 48, 64, 100, 128, 256, limits.max_group_size] {
            // Hopper's own instructions imply its own limit.
            let instructions = VendorInstructions { wgmma: false, ..limits.instructions };
            let limits = Limits { max_group_size, instructions, ..limits.clone() };
            for queries in [1, 100, 100_000] {
                let scans = screens(&limits, 64);
                assert!(!scans.is_empty(), "{gpu}");
                let sizes = scans.iter().map(|&scan| kernel(&limits, scan, queries).group_size);
                let shared = [1, 100, 10_000].map(|each| query_group_size(&limits, queries, each));
                assert!(shared.iter().all(|size| size.is_power_of_two()), "{gpu}: {shared:?}");
                for size in sizes.chain(shared) {
                    assert!((1..=max_group_size).contains(&size), "{gpu}: {size}");
                }
            }
        }
    }
}

#[test]
fn chunks_fit_the_budget_the_buffers_and_the_grid() {
    for_each_scan(|limits, kernel, work, context| {
        assert!(kernel.group_size <= limits.max_group_size, "{context}");
        for (user_limit, attempt) in
            [(None, Attempt::First), (Some(256 << 20), Attempt::First), (None, Attempt::Second)]
        {
            let budget = budget(limits, user_limit);
            let plan = ChunkPlan::plan(&kernel.shape, work, (attempt, false), |_| 0, &budget);
            let (sizes, context) = (plan.buffer_sizes(), format!("{context}: {plan:?}"));
            assert!((1..=work.queries).contains(&plan.queries), "{context}");
            assert!(sizes.iter().sum::<usize>() <= budget.work_bytes, "{context}");
            assert!(sizes.iter().all(|&size| size as u64 <= limits.max_buffer), "{context}");
            assert!((1..=plan.tiles.min(65_535)).contains(&plan.slices), "{context}");
            assert!(plan.tiles * kernel.shape.point_tile >= work.points, "{context}");
            assert!(plan.entry_room >= work.k, "{context}");
        }
    });
}

#[test]
fn bands_fit_the_budget_and_hold_a_link_for_each_candidate() {
    let graphs = [
        (3000, 64, 17),
        (70_000, 784, 16),
        (1_000_000, 16, 16),
        (1_000_000, 50, 16),
        (1_000_000, 50, 100),
        (20_000_000, 128, 2),
    ];
    let mut planned = Vec::new();
    for (gpu, limits) in gpus() {
        for (points, dimensions, k) in graphs {
            let load = Load { is_mutual: true, ..load(points, dimensions, points - 192, k) };
            for screen @ (scanner, Packing { layout, .. }) in screens(&limits, dimensions) {
                let (scan, budget) = (kernel(&limits, screen, points).shape, budget(&limits, None));
                let plan =
                    BandPlan::new((&limits, &budget), &load, (&scan, layout), Default::default());
                let Some(BandPlan { chunk, .. }) = plan else { continue };
                let context = format!("{} on {gpu} with {load:?}: {chunk:?}", scanner.strategy());
                let sizes @ [found, _, _, list, ..] = chunk.buffer_sizes();
                assert!(sizes.iter().sum::<usize>() <= budget.work_bytes, "{context}");
                assert!(found >= list && chunk.inbox_room > k, "{context}");
                assert!(chunk.queries > 0 && chunk.queries % layout.tile == 0, "{context}");
                if gpu == "sm_90" && scanner.strategy() == Strategy::Hopper {
                    planned.push((points, dimensions, k));
                }
            }
        }
    }
    assert_eq!(planned, graphs[1..]);
}

#[test]
fn a_graph_takes_no_bands_where_sending_its_hits_costs_what_they_save() {
    let (_, like) = gpus().into_iter().next().unwrap();
    let limits = Limits { kind: DeviceKind::Cpu, compute_units: 2, float_lanes: 16, ..like };
    let is_vector = |(scanner, _): &(&dyn Scanner, _)| scanner.strategy() == Strategy::Vector;
    let screen = screens(&limits, 50).into_iter().find(is_vector).unwrap();
    let takes_bands = |points| {
        let load = Load { is_mutual: true, ..load(points, 50, points, 16) };
        let scan = (&kernel(&limits, screen, points).shape, screen.1.layout);
        BandPlan::new((&limits, &budget(&limits, None)), &load, scan, Default::default()).is_some()
    };
    assert_eq!([10_000, 60_000].map(takes_bands), [false, true]);
}

#[test]
fn launches_are_short_enough_for_a_watchdog() {
    for_each_scan(|limits, kernel, work, context| {
        let plan = ChunkPlan::plan(
            &kernel.shape,
            work,
            (Attempt::First, false),
            |_| 0,
            &budget(limits, None),
        );
        let products = (plan.queries * work.points * work.columns) as f64;
        let seconds = products / kernel.shape.products_per_second;
        assert!(seconds < 0.7, "{context}: {seconds} s");
    });
}

#[test]
fn one_query_still_fills_the_device() {
    for (gpu, limits) in gpus() {
        let work = work(1_000_000, 128, 1, 10);
        let shape = kernel(&limits, screens(&limits, 128)[0], 1).shape;
        let plan =
            ChunkPlan::plan(&shape, &work, (Attempt::First, false), |_| 0, &budget(&limits, None));
        // On Intel's cards a work-group spreads over several compute units.
        let enough = limits.compute_units.min(shape.concurrent_groups);
        assert!(plan.slices >= enough, "{gpu}: {plan:?}");
    }
}

#[test]
fn the_exact_route_visits_each_point_once_within_the_budget() {
    for (gpu, limits) in gpus() {
        for (points, columns, queries, k) in SHAPES {
            let (work, budget) = (work(points, columns, queries, k), budget(&limits, None));
            let plan = ExactPlan::plan(&limits, &work, &budget);
            assert!(plan.buffer_sizes()[0] <= budget.work_bytes, "{gpu}: {work:?}");
            assert!(plan.rounds().flatten().eq(0..points), "{gpu}: {work:?}");
        }
    }
}

#[test]
fn scratch_stays_under_1_gib_and_all_shares_under_the_limit() {
    for (gpu, limits) in gpus() {
        for user_limit in [None, Some(1 << 20), Some(1 << 30), Some(u64::MAX)] {
            let plan = MemoryPlan::new(&limits, user_limit, None).unwrap();
            let limit = user_limit.unwrap_or(u64::MAX).min(limits.memory);
            assert!(plan.transit + plan.work < 1 << 30, "{gpu}: {plan:?}");
            assert!((plan.resident + plan.transit + plan.work) as u64 <= limit, "{gpu}: {plan:?}");
        }
    }
}

#[test]
fn points_are_sharded_to_fit_buffers_and_streamed_to_fit_memory() {
    let (dimensions, row_bytes) = (256, 1024);
    for (gpu, limits) in gpus() {
        let (method, space) = (first_choice(&limits, dimensions), Space::euclidean(dimensions));
        let free = MemoryPlan::new(&limits, None, None).unwrap().resident;
        let sizes = |rows: usize| {
            [
                vec![rows * row_bytes],
                method.structure.buffer_sizes(&limits, space, Capacity { rows, clouds: 1 }),
            ]
            .concat()
        };
        let bytes = |rows| sizes(rows).iter().sum::<usize>();
        let plan = |total_bytes: u64| {
            let rows = total_bytes as usize / row_bytes;
            let room = Room { free_bytes: free, shard_rows: usize::MAX };
            (rows, Residence::plan(&limits, rows, dimensions, room, sizes).unwrap())
        };

        let (rows, Residence::Resident(shard)) = plan(limits.memory / 3) else {
            panic!("{gpu} streams points that fit")
        };
        let largest = sizes(shard).into_iter().max().unwrap();
        assert!(largest as u64 <= limits.max_buffer, "{gpu}: {shard}");
        assert!(rows.div_ceil(shard) * bytes(shard) <= free, "{gpu}: {shard}");
        assert!(shard > 100_000, "{gpu}: {shard}");

        let (_, Residence::Streamed(shard)) = plan(limits.memory) else {
            panic!("{gpu} keeps points that do not fit")
        };
        assert!(2 * bytes(shard) <= free, "{gpu}: {shard}");
    }
}

#[test]
fn a_gpu_that_shares_the_hosts_memory_takes_half_of_it_at_most() {
    for (gpu, limits) in gpus() {
        let plan = MemoryPlan::new(&limits, None, Some(8 << 30)).unwrap();
        let is_half = plan.resident + plan.transit + plan.work == 4 << 30;
        assert_eq!(is_half, limits.unified_memory, "{gpu}: {plan:?}");
    }
}

#[test]
fn a_gpu_goes_by_cells_only_where_they_rule_out_most_pairs() {
    let (_, limits) = &gpus().into_iter().find(|(name, _)| *name == "sm_90").unwrap();
    let graph = Load { is_graph: true, is_mutual: true, ..load(500_000, 104, 500_000, 15) };
    let seconds = |cells| {
        let estimating = Estimating { cells, ..estimating(limits, graph) };
        let is_open = |choice: Choice| choice.method.strategy() == Strategy::Hopper;
        fastest(&offers(&estimating, is_open, |_| None)).unwrap().seconds
    };
    let leaving = |share| seconds(Some(CellPlan { share, ..CellPlan::ideal(&graph, 353) }));
    assert!(leaving(0.5) > seconds(None) && leaving(0.1) < seconds(None));
}
