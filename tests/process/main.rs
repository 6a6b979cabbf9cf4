//! What concerns a whole process: forks, its limits, its stderr, and memory over a long life.
//!
//! Each test holds `ALONE`, since another's threads or allocations would disturb it.

#![cfg(target_os = "linux")]

mod collection;

use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, fs, thread};

use clknn::ndarray::{Array2, s};
use clknn::{DeviceKind, Engine, ErrorKind, Index, Selector, Strategy};

static ALONE: Mutex<()> = Mutex::new(());

fn alone() -> MutexGuard<'static, ()> {
    ALONE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Distinct points, so that each is its own nearest.
fn points(rows: usize) -> Array2<f32> {
    Array2::from_shape_fn((rows, 4), |(row, column)| (row * (2 * column + 1) * 37 % rows) as f32)
}

fn opencl_engine() -> Engine {
    let device = Engine::new(Selector::from_env().unwrap()).unwrap().devices()[0].clone();
    assert_ne!(device.kind(), DeviceKind::Host, "this test needs an OpenCL device");
    Engine::new(device.selector()).unwrap()
}

fn finds_each_point(index: &Index, points: &Array2<f32>) -> clknn::Result<bool> {
    Ok(index.search(points, 1)?.indices().iter().copied().eq(0..points.nrows()))
}

/// Runs `child` in a forked process, and returns its wait status: 0 if it gave true.
fn in_a_fork(child: impl FnOnce() -> bool) -> i32 {
    // SAFETY: no other test is running, and the child leaves by `_exit`, never through the harness.
    // The alarm's signal ends a child that hangs.
    unsafe {
        let id = libc::fork();
        if id == 0 {
            libc::alarm(60);
            let passed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(child));
            libc::_exit(i32::from(!passed.unwrap_or(false)));
        }
        let mut status = -1;
        assert_eq!(libc::waitpid(id, &mut status, 0), id);
        status
    }
}

#[test]
fn a_forked_child_searches_on_threads_of_its_own() {
    let _alone = alone();
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let (points, one) = (points(20_000), Array2::<f32>::zeros((1, 4)));
    let index = Engine::new("host".parse().unwrap()).unwrap().index(&points).build().unwrap();
    assert!(finds_each_point(&index, &points).unwrap());
    for count in [1, 3] {
        let child = || {
            clknn::set_threads(count).unwrap();
            let is_alone = index.search(&one, 1).is_ok() && threads() == 1;
            is_alone && finds_each_point(&index, &points).unwrap() && threads() == count
        };
        assert_eq!(in_a_fork(child), 0, "with {count} threads");
    }
}

#[test]
fn a_forked_child_gets_an_error_or_an_answer() {
    let _alone = alone();
    let (engine, points) = (opencl_engine(), points(500));
    let index = engine.index(&points).build().unwrap();
    let uploaded = engine.upload(&points).unwrap();
    let kept = index.query(&uploaded).nearest_on_device(1).unwrap();
    let mut inherited = Some((index, uploaded, kept));

    let status = in_a_fork(|| {
        let (index, uploaded, kept) = inherited.take().unwrap();
        let outcomes = [
            finds_each_point(&index, &points),
            engine.index(&points).build().and_then(|index| finds_each_point(&index, &points)),
            index.search(&uploaded, 1).map(|found| found.indices()[[9, 0]] == 9),
            kept.download().map(|found| found.indices()[[9, 0]] == 9),
        ];
        drop((index, uploaded, kept));
        let explains = |error: clknn::Error| {
            error.kind() == ErrorKind::Driver && error.to_string().contains("forked")
        };
        let fresh = Engine::new(Selector::default()).unwrap().index(&points).build().unwrap();
        outcomes.into_iter().all(|outcome| outcome.unwrap_or_else(explains))
            && finds_each_point(&fresh, &points).unwrap()
    });
    assert_eq!(status, 0);
    assert!(finds_each_point(&inherited.unwrap().0, &points).unwrap());
}

fn status_bytes(key: &str) -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    line.trim().trim_end_matches(" kB").parse::<u64>().unwrap() << 10
}

/// Lets the process take so many more bytes, or any number.
fn allow_memory(bytes: Option<u64>) {
    let rlim_cur = bytes.map_or(libc::RLIM_INFINITY, |bytes| status_bytes("VmSize:") + bytes);
    let limits = libc::rlimit { rlim_cur, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the limits outlive the call.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limits) }, 0);
}

fn resident_bytes() -> u64 {
    status_bytes("RssAnon:")
}

/// Runs the calling test again in a new process on PoCL, with these variables, and gives what that
/// wrote to stderr. In the new process it gives `None`, and the test does its work.
fn in_a_new_process(variables: &[(&str, &str)]) -> Option<String> {
    if env::var_os("CLKNN_TEST_CHILD").is_some() {
        return None;
    }
    let _alone = alone();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .envs([("CLKNN_TEST_CHILD", "1"), ("CLKNN_DEVICE", "portable:0")])
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    Some(String::from_utf8_lossy(&output.stderr).into_owned())
}

/// Rows of 512 bytes, each its own nearest.
fn wide_points(rows: usize) -> Array2<f32> {
    Array2::from_shape_fn((rows, 128), |(row, column)| (row >> (column % 20) & 1) as f32)
}

#[test]
fn points_stream_where_the_process_may_not_hold_them_twice() {
    let None = in_a_new_process(&[]) else { return };
    let (engine, points) = (opencl_engine(), Arc::new(wide_points(1 << 20)));
    let queries = points.slice(s![..3, ..]).to_owned();
    allow_memory(Some(700 << 20));
    assert!(finds_each_point(&engine.index_shared(points).build().unwrap(), &queries).unwrap());
}

fn has_loaded_opencl() -> bool {
    fs::read_to_string("/proc/self/maps").unwrap().contains("libpocl")
}

/// Workers that are forked later could not use the drivers.
#[test]
fn jobs_that_suit_the_host_leave_the_drivers_alone() {
    let None = in_a_new_process(&[("CLKNN_DEVICE", "auto")]) else { return };
    let (engine, points) = (Engine::new(Selector::default()).unwrap(), wide_points(600_000));
    let (some, one) = (points.slice(s![..5000, ..]), points.slice(s![77..78, ..]));
    let collection = clknn::Collection::new::<f32>(&engine, 128, Default::default()).unwrap();
    collection.add(some).unwrap();
    assert_eq!(collection.search(one, 1).unwrap().indices()[[0, 0]], 77);
    assert!(!has_loaded_opencl(), "{collection:?}");

    // There is no room for a copy of these 300 MB, nor for a packed one.
    allow_memory(Some(60 << 20));
    let found = clknn::knn(&points, one, 1).unwrap();
    allow_memory(None);
    assert_eq!((found.indices()[[0, 0]], found.report().strategy()), (77, Strategy::Fused));
    assert!(!has_loaded_opencl());
    clknn::devices();
    assert!(has_loaded_opencl());
}

#[test]
fn memory_goes_back_with_the_last_index() {
    let None = in_a_new_process(&[]) else { return };
    let (engine, points) = (opencl_engine(), wide_points(140_000));
    let queries = points.slice(s![..3, ..]).to_owned();
    let rebuild = |rows: usize| {
        let index = engine.index(points.slice(s![..rows, ..])).build().unwrap();
        assert!(finds_each_point(&index, &queries).unwrap());
    };
    rebuild(1000);
    let before = resident_bytes();
    (0..4).for_each(|round| rebuild(points.nrows() - 1000 * round));
    // A driver's own threads may let go of a command's buffers a moment after it has ended.
    let is_back = |_| {
        thread::sleep(Duration::from_millis(50));
        resident_bytes() < before + (64 << 20)
    };
    assert!((0..100).any(is_back), "{before} to {}", resident_bytes());
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_first_build_writes_nothing_to_stderr() {
    // Without AVX-512, the compiler has something to say about the widest vectors.
    let without_avx512 = [("POCL_KERNELLIB_NAME", "avx2"), ("POCL_LLVM_CPU_NAME", "haswell")];
    if let Some(stderr) =
        in_a_new_process(&[&without_avx512[..], &[("POCL_KERNEL_CACHE", "0")]].concat())
    {
        return assert_eq!(stderr, "");
    }
    let points = points(500);
    let index = opencl_engine().index(&points).strategy(Strategy::Vector).build().unwrap();
    assert!(finds_each_point(&index, &points).unwrap());
}

#[test]
#[ignore = "takes half a minute"]
fn memory_is_flat_over_100_000_calls() {
    let _alone = alone();
    let (engine, points) = (opencl_engine(), points(500));
    let index = engine.index(&points).build().unwrap();
    let make_calls = |calls: usize| {
        for call in 0..calls {
            // Every pair of m and k comes up within 23 x 17 calls.
            let (first, m, k) = (call % 400, 1 + call % 23, 1 + call % 17);
            let queries = points.slice(s![first..first + m, ..]);
            let found = match call % 50 {
                0 => engine.index(&points).build().unwrap().search(queries, k),
                1..5 => index.query(queries).nearest_on_device(k).unwrap().download(),
                _ => index.search(queries, k),
            };
            assert_eq!(found.unwrap().indices()[[m - 1, 0]], first + m - 1);
        }
        (engine.peak_memory(), resident_bytes())
    };
    let (device_before, host_before) = make_calls(10_000);
    let (device_after, host_after) = make_calls(90_000);
    assert!(device_after <= device_before / 4 * 5, "device: {device_before} to {device_after}");
    // That is under 48 bytes a call, which is less than any leaked OpenCL object takes.
    assert!(host_after <= host_before + (4 << 20), "host: {host_before} to {host_after}");
}
