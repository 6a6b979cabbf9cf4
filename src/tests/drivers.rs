//! What some drivers need, shown on the device at hand.

use ndarray::Array2;

use super::problem::{K, Problem, device, scattered};
use crate::api::Engine;
use crate::compute::{Accelerator, Buffer};
use crate::device::vendor_quirks;
use crate::model::{DeviceKind, Limits, Results, Strategy, Vendor};
use crate::opencl::faults::{Faults, INVALID_KERNEL, OUT_OF_RESOURCES, UNKNOWN_STATUS};

#[test]
fn intels_word_for_exhausted_memory_is_retried() {
    let (problem, faults) = (Problem::new(40_000, 200), Faults::watch());
    let as_intel = |limits: &mut Limits| {
        limits.quirks.calls_memory_resources = vendor_quirks(Vendor::Intel).calls_memory_resources;
    };
    let engine = Engine::open(vec![device().disguised(as_intel)], None).unwrap();
    // A probe's few megabytes cannot be cut into pieces, so it has to come first.
    problem.judge(problem.solve(&engine), &[], "with no fault");
    engine.accelerators().for_each(|one| one.release_idle());
    faults.fail_allocations_over(2 << 20, OUT_OF_RESOURCES);
    problem.judge(problem.solve(&engine), &[], "with 2 MiB to a buffer");
    assert!(!faults.disarm().is_empty());
}

#[test]
fn apples_word_for_a_failed_build_is_one_for_every_kernel() {
    let wide = Problem::new(1000, 20);
    let narrow = |rows: &Array2<f32>| rows.slice(ndarray::s![.., ..3]).to_owned();
    for problem in [&Problem::with(narrow(&wide.points), narrow(&wide.queries)), &wide] {
        let faults = Faults::watch();
        let engine = Engine::open(vec![device()], None).unwrap();
        faults.fail_calls_of("clCreateKernel", INVALID_KERNEL);
        let index = engine.index(&problem.points).build().unwrap();
        problem.judge(index.search(&problem.queries, K), &[], "with no kernel");
        let uploaded = engine.upload(&problem.queries).unwrap();
        problem.judge(index.search(&uploaded, K), &[], "with uploaded queries");
        assert!(!faults.disarm().is_empty());
    }
}

#[test]
fn a_search_needs_no_profiling() {
    let (problem, faults) = (Problem::new(300, 5), Faults::watch());
    let engine = Engine::open(vec![device()], None).unwrap();
    faults.fail_calls_of("clGetEventProfilingInfo", UNKNOWN_STATUS);
    problem.judge(problem.solve(&engine), &[], "with no times");
    assert!(!faults.disarm().is_empty());
}

#[test]
fn short_searches_need_no_events_and_go_through_pinned_memory() {
    let as_nvidia = |limits: &mut Limits| {
        limits.quirks.has_slow_events = vendor_quirks(Vendor::Nvidia).has_slow_events;
        limits.unified_memory = false;
    };
    let engine = Engine::open(vec![device().disguised(as_nvidia)], None).unwrap();
    // These queries and results take one thread, several, and more than one pinned buffer.
    for (points, queries) in [(300, 5), (20, 30_000), (20, 4_200_000 / 8 / K + 1)] {
        let problem = Problem::new(points, queries);
        let found = problem.solve(&engine);
        let stages = found.as_ref().unwrap().report().kernel_times().to_vec();
        assert!(queries > 5 || matches!(stages[..], [("all stages", _)]), "{stages:?}");
        problem.judge(found, &[], "with no events");
    }
}

#[test]
fn results_of_any_size_come_whole_through_pinned_memory() {
    let discrete = device().disguised(|limits| limits.unified_memory = false);
    let accelerator = Accelerator::new(discrete, None).unwrap();
    // These take no pinned buffer, one, several at once, and too many to hold at once.
    for rows in [0, 5, 400_001, 1_400_001] {
        let indices = Array2::from_shape_fn((rows, K), |(row, rank)| (row * K + rank) as u32);
        let distances = indices.mapv(|index| f64::from(index) + 0.5);
        let buffers = accelerator.result_buffers(rows * K).unwrap();
        let write = |to: &Buffer, bytes| accelerator.with_queue(|queue| queue.write(to, 0, bytes));
        write(&buffers.indices, bytemuck::cast_slice(indices.as_slice().unwrap())).unwrap();
        write(&buffers.distances, bytemuck::cast_slice(distances.as_slice().unwrap())).unwrap();
        let mut results = Results::new(rows, K).unwrap();
        accelerator.download(&buffers.indices, &buffers.distances, results.rows()).unwrap();
        assert!(results.indices == indices.mapv(|index| index as usize), "{rows} rows");
        assert!(results.distances == distances, "{rows} rows");
    }
}

#[test]
fn one_queue_writes_all_of_a_buffer() {
    let faults = Faults::watch();
    let accelerator = Accelerator::new(device(), None).unwrap();
    let (rows, before) =
        (Array2::<f32>::ones((1 << 20, 16)), faults.calls_of("clCreateCommandQueue"));
    accelerator.upload((&rows).into(), &accelerator.resident(64 << 20).unwrap()).unwrap();
    assert_eq!(faults.calls_of("clCreateCommandQueue") - before, 1);
}

#[test]
fn a_walk_that_would_outlast_a_watchdog_is_cut_short() {
    // From the centre of a sphere, no box can be skipped.
    let mut points = scattered(60_000, 1).slice_move(ndarray::s![.., ..3]) - 2_f32.powi(23);
    points.rows_mut().into_iter().for_each(|mut row| row /= row.dot(&row).sqrt());
    let problem =
        Problem::with(points, scattered(2000, 2).slice_move(ndarray::s![.., ..3]) * 1e-11);
    let as_small_gpu = |limits: &mut Limits| {
        (limits.kind, limits.vendor, limits.compute_units) =
            (DeviceKind::IntegratedGpu, Vendor::Intel, 1);
    };
    let engine = Engine::open(vec![device().disguised(as_small_gpu)], None).unwrap();
    let index = engine.index(&problem.points).strategy(Strategy::Pruned).build().unwrap();
    let found = index.search(&problem.queries, K);
    assert_eq!(found.as_ref().unwrap().report().stepped_down(), 2000);
    problem.judge(found, &[], "at the centre");
}

#[test]
fn two_lanes_take_turns_where_the_host_finishes() {
    let as_arc = |limits: &mut Limits| (limits.fp64, limits.unified_memory) = (false, false);
    let engine = Engine::open(vec![device().disguised(as_arc)], None).unwrap();
    // So many queries are worth a second lane.
    let problem = Problem::new(300, 60_000);
    let index = engine.index(&problem.points).strategy(Strategy::Vector).build().unwrap();
    problem.judge(index.search(&problem.queries, K), &[], "in two lanes");
}
