//! Searches in the caller's own context, on the device that `CLKNN_DEVICE` names or else the best.

use std::fmt::Debug;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use clknn::ErrorKind::{InvalidInput, WrongEngine};
use clknn::ndarray::{Array2, s};
use clknn::ocl::core::{self, Mem};
use clknn::ocl::{Buffer, Context, Event, MemFlags, OclPrm, Queue};
use clknn::{
    DevicePoints, Element, Engine, ErrorKind, IndexBuilder, Metric, NO_MATCH, Neighbours, Query,
    Report, Selector, Strategy, f16, ocl,
};

const K: usize = 5;
const COLUMNS: usize = 20;
const READ_WRITE: MemFlags = MemFlags::READ_WRITE;

/// A program with OpenCL objects of its own.
struct Caller {
    context: Context,
    queue: Queue,
    engine: Engine,
}

/// One caller serves the tests in turn, so that each kernel is built once.
fn caller() -> MutexGuard<'static, Caller> {
    static CALLER: LazyLock<Mutex<Caller>> = LazyLock::new(|| Mutex::new(Caller::new()));
    CALLER.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Caller {
    fn new() -> Self {
        let chosen = Engine::new(Selector::from_env().unwrap()).unwrap().devices()[0].selector();
        let place = chosen.to_string();
        let (platform, device) = place.split_once(':').expect("these tests need an OpenCL device");
        let platform = ocl::Platform::list()[platform.parse::<usize>().unwrap()];
        let device = ocl::Device::list_all(platform).unwrap()[device.parse::<usize>().unwrap()];
        let context = Context::builder().platform(platform).devices(device).build().unwrap();
        let queue = Queue::new(&context, device, None).unwrap();
        let engine = Engine::from_queue(&queue, None).unwrap();
        assert_eq!(engine.devices()[0].selector().to_string(), place);
        Self { context, queue, engine }
    }

    fn buffer<T: OclPrm>(&self, values: &[T], flags: MemFlags) -> Buffer<T> {
        let builder = Buffer::builder().queue(self.queue.clone()).flags(flags);
        builder.len(values.len()).copy_host_slice(values).build().unwrap()
    }

    fn rows(&self, engine: &Engine, rows: &Array2<f32>, flags: MemFlags) -> DevicePoints {
        wrap::<f32>(engine, &self.buffer(rows.as_slice().unwrap(), flags), rows.dim()).unwrap()
    }

    /// Room for results and one entry more, all marked with a 7.
    fn results(&self, entries: usize, flags: MemFlags) -> (Buffer<u32>, Buffer<f64>) {
        (self.buffer(&vec![7; entries + 1], flags), self.buffer(&vec![7.0; entries + 1], flags))
    }

    /// Reads by way of a copy, which works whatever the buffer's flags.
    fn read<T: OclPrm>(&self, buffer: &Buffer<T>, after: &Event) -> Vec<T> {
        let mut values = vec![T::default(); buffer.len()];
        let open = self.buffer(&values, READ_WRITE);
        buffer.copy(&open, None, None).ewait(after).enq().unwrap();
        open.read(&mut values).enq().unwrap();
        values
    }

    #[track_caller]
    fn assert_writes(&self, query: Query<'_>, expected: &Neighbours, flags: MemFlags) -> Report {
        let (indices, distances) = self.results(expected.indices().len(), flags);
        let k = expected.indices().ncols();
        let (done, report) = query.nearest_into(k, (&indices, &distances), &[]).unwrap();
        let narrow = |at: usize| if at == NO_MATCH { u32::MAX } else { at as u32 };
        let wanted: Vec<u32> = expected.indices().mapv(narrow).into_iter().chain([7]).collect();
        assert!(self.read(&indices, &done) == wanted, "the indices differ");
        let wanted: Vec<f64> = expected.distances().iter().copied().chain([7.0]).collect();
        assert!(self.read(&distances, &done) == wanted, "the distances differ");
        report
    }
}

fn wrap<T: Element>(
    engine: &Engine,
    buffer: &Mem,
    shape: (usize, usize),
) -> clknn::Result<DevicePoints> {
    // SAFETY: no test writes to a buffer that is wrapped.
    unsafe { engine.wrap::<T>(buffer, shape, &[]) }
}

fn random(seed: u64, shape: (usize, usize)) -> Array2<f32> {
    let mut state = seed;
    Array2::from_shape_simple_fn(shape, || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 40) as f32 / (1 << 24) as f32
    })
}

fn host() -> Engine {
    Engine::new("host".parse().unwrap()).unwrap()
}

fn on_host<T: Element>(points: &Array2<T>) -> IndexBuilder<'_> {
    host().index(points)
}

#[track_caller]
fn assert_refused<T: Debug>(result: clknn::Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

#[test]
fn each_kind_of_search_writes_the_hosts_answer() {
    let caller = caller();
    let mask: Vec<bool> = (0..600).map(|row| row % 200 == 1).collect();
    let labels: Vec<u32> = (0..600).map(|row| row % 3).collect();
    for (columns, strategy, radius) in [(COLUMNS, Strategy::Auto, 1.2), (3, Strategy::Pruned, 0.1)]
    {
        let (points, queries) = (random(1, (600, columns)), random(2, (30, columns)));
        let [own_points, own_queries] =
            [&points, &queries].map(|rows| caller.rows(&caller.engine, rows, MemFlags::READ_ONLY));
        let index = caller.engine.index(&own_points).strategy(strategy).build().unwrap();
        let host = on_host(&points).build().unwrap();
        macro_rules! check {
            ($($options:tt)*) => {
                let expected = host.query(&queries)$($options)*.nearest(K).unwrap();
                caller.assert_writes(index.query(&own_queries)$($options)*, &expected, READ_WRITE);
            };
        }
        check!();
        check!(.max_distance(radius));
        check!(.filter(&mask));
        check!(.other_labels(&labels, &labels[..30]));
        check!(.rows(4..11));
        check!(.rows(4..4));
        caller.assert_writes(index.query_self(), &host.graph(K).unwrap(), READ_WRITE);

        let expected = host.search(&queries, K).unwrap();
        caller.assert_writes(index.query(&queries), &expected, READ_WRITE);
        assert_eq!(index.search(&own_queries, K).unwrap().indices(), expected.indices());
    }
}

#[test]
fn batches_are_numbered_as_on_the_host_whatever_the_flags() {
    let caller = caller();
    let (points, queries) = (random(3, (300, COLUMNS)), random(4, (12, COLUMNS)));
    let closed = MemFlags::HOST_NO_ACCESS;
    for (to_read, to_write) in
        [(READ_WRITE, READ_WRITE), (MemFlags::READ_ONLY | closed, MemFlags::WRITE_ONLY | closed)]
    {
        let [own_points, own_queries] =
            [&points, &queries].map(|rows| caller.rows(&caller.engine, rows, to_read));
        let index = caller.engine.index(&own_points).batch(3).build().unwrap();
        let host = on_host(&points).batch(3).build().unwrap();
        // The second leaves rows short, and the host has to pad the third.
        for k in [K, 101, 301] {
            let expected = host.query(&queries).batch(3).nearest(k).unwrap();
            caller.assert_writes(index.query(&own_queries).batch(3), &expected, to_write);
        }
        caller.assert_writes(index.query_self(), &host.graph(K).unwrap(), to_write);

        let offsets = [0, 3, 200, 300];
        let index = caller.engine.index(&own_points).offsets(&offsets).build().unwrap();
        let expected = on_host(&points).offsets(&offsets).build().unwrap().graph(K).unwrap();
        caller.assert_writes(index.query_self(), &expected, to_write);
    }
}

#[test]
fn a_buffer_is_read_as_the_type_that_is_named() {
    let caller = caller();
    let halves = random(5, (80, 8)).mapv(f16::from_f32);
    let buffer = caller.buffer(halves.mapv(f16::to_bits).as_slice().unwrap(), READ_WRITE);
    let graph_of = |wrapped: DevicePoints, metric, host: IndexBuilder<'_>| {
        let builder = caller.engine.index(&wrapped).metric(metric).strategy(Strategy::Exact);
        let expected = host.metric(metric).build().unwrap().graph(K).unwrap();
        caller.assert_writes(builder.build().unwrap().query_self(), &expected, READ_WRITE);
    };
    graph_of(
        wrap::<f16>(&caller.engine, &buffer, (80, 8)).unwrap(),
        Metric::Cosine,
        on_host(&halves),
    );

    let bytes = halves.iter().flat_map(|half| half.to_le_bytes()).take(70 * 16).collect();
    let codes = Array2::from_shape_vec((70, 16), bytes).unwrap();
    graph_of(
        wrap::<u8>(&caller.engine, &buffer, (70, 16)).unwrap(),
        Metric::Hamming,
        on_host(&codes),
    );
}

#[test]
fn an_index_shares_the_buffer_and_outlives_the_callers_handles() {
    let caller = caller();
    let points = random(6, (4000, COLUMNS));
    let index = {
        let passing = Caller::new();
        let wrapped = passing.rows(&passing.engine, &points, READ_WRITE);
        passing.engine.index(&wrapped).strategy(Strategy::Exact).build().unwrap()
    };
    let is_copied = index.engine().peak_memory() >= 4 * points.len() as u64;
    assert_eq!(is_copied, !caller.engine.devices()[0].has_fp64());
    let found = index.search(points.slice(s![3999.., ..]), 1).unwrap();
    assert_eq!((found.indices()[[0, 0]], found.distances()[[0, 0]]), (3999, 0.0));
}

#[test]
fn points_in_several_shards_are_merged_on_the_host() {
    let caller = caller();
    let engine = Engine::from_queue(&caller.queue, Some(1 << 20)).unwrap();
    let (points, queries) = (random(7, (30_000, COLUMNS)), random(8, (4, COLUMNS)));
    let closed = MemFlags::HOST_NO_ACCESS | READ_WRITE;
    let [own_points, own_queries] =
        [&points, &queries].map(|rows| caller.rows(&engine, rows, closed));
    let index = engine.index(&own_points).batch(2).build().unwrap();
    let host = on_host(&points).batch(2).build().unwrap();
    let expected = host.query(&queries).batch(2).nearest(K).unwrap();
    caller.assert_writes(index.query(&own_queries).batch(2), &expected, closed);
}

/// Runs `call` while an event holds a write to `buffer` back, and checks that it waits for the write.
fn while_writing<T: OclPrm, R>(
    caller: &Caller,
    queue: &Queue,
    (buffer, values): (&Buffer<T>, &[T]),
    call: impl FnOnce(Event) -> R,
) -> R {
    let (gate, mut written) = (Event::user(&caller.context).unwrap(), Event::empty());
    let source = caller.buffer(values, READ_WRITE);
    source.copy(buffer, None, None).queue(queue).ewait(&gate).enew(&mut written).enq().unwrap();
    let is_open = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            // Only a call that fails to wait can tell how long this is.
            thread::sleep(Duration::from_millis(100));
            is_open.store(true, SeqCst);
            gate.set_complete().unwrap();
        });
        let result = call(written);
        assert!(is_open.load(SeqCst), "the call did not wait");
        result
    })
}

#[test]
fn calls_wait_for_the_events_and_for_the_queue() {
    let caller = caller();
    let engine = &caller.engine;
    let other_queue = Queue::new(&caller.context, caller.queue.device(), None).unwrap();
    let (points, buffer) =
        (random(9, (200, COLUMNS)), caller.buffer(&[f32::NAN; 10 * COLUMNS], READ_WRITE));
    let index = engine.index(&points).build().unwrap();
    for (queue, names_the_event, first) in [(&other_queue, true, 20), (&caller.queue, false, 50)] {
        let events = |event| vec![if names_the_event { event } else { Event::empty() }];
        let queries = points.slice(s![first..first + 10, ..]);
        let wrapped =
            while_writing(&caller, queue, (&buffer, queries.to_slice().unwrap()), |event| {
                // SAFETY: the call waits for the write, and the next comes after `wrapped` is dropped.
                unsafe { engine.wrap::<f32>(&buffer, queries.dim(), &events(event)) }.unwrap()
            });

        let (indices, distances) = caller.results(10, READ_WRITE);
        // Builds the kernels, which could take long enough to pass for waiting.
        index.search(&wrapped, 1).unwrap();
        let (done, _) = while_writing(&caller, queue, (&indices, &[9; 11]), |event| {
            index.query(&wrapped).nearest_into(1, (&indices, &distances), &events(event)).unwrap()
        });
        let mut found = vec![0; 11];
        indices.read(&mut found).queue(&other_queue).ewait(&done).enq().unwrap();
        assert_eq!(found, (first as u32..).take(10).chain([9]).collect::<Vec<_>>());
    }
}

#[test]
fn rows_that_cannot_be_searched_are_refused() {
    let (caller, stranger) = (caller(), Caller::new());
    let engine = &caller.engine;
    let mut values = [1.0_f32; 4 * COLUMNS];
    values[2 * COLUMNS + 1] = f32::INFINITY;
    let buffer = caller.buffer(&values, READ_WRITE | MemFlags::HOST_NO_ACCESS);
    let refused = |buffer: &Mem, rows, kind, words| {
        assert_refused(wrap::<f32>(engine, buffer, (rows, COLUMNS)), kind, words);
    };
    refused(&buffer, 5, InvalidInput, "it has 320 bytes and needs 400");
    refused(&buffer, usize::MAX, InvalidInput, "past the limit");
    refused(&stranger.buffer(&values, READ_WRITE), 4, WrongEngine, "another context");
    refused(&caller.buffer(&values, MemFlags::WRITE_ONLY), 4, InvalidInput, "write-only");
    assert_refused(wrap::<f32>(engine, &buffer, (4, 0)), InvalidInput, "0 dimensions");
    assert_refused(wrap::<f32>(&host(), &buffer, (4, 1)), WrongEngine, "from_queue");

    let wrapped = wrap::<f32>(engine, &buffer, (4, COLUMNS)).unwrap();
    assert_refused(engine.index(&wrapped).build(), InvalidInput, "row 2");
    let index = engine.index(&wrap::<f32>(engine, &buffer, (2, COLUMNS)).unwrap()).build().unwrap();
    assert_refused(index.search(&wrapped, 1), InvalidInput, "row 2");
    let none = wrap::<f32>(engine, &buffer, (0, COLUMNS)).unwrap();
    assert_eq!(index.search(&none, 1).unwrap().indices().dim(), (0, 1));

    let start = (0..2).find(|&at| !values[at..].as_ptr().addr().is_multiple_of(128)).unwrap();
    let flags = MemFlags::USE_HOST_PTR | READ_WRITE;
    // SAFETY: `values` outlives the buffer, which no command uses.
    let on_host = unsafe {
        core::create_buffer(&caller.context, flags, COLUMNS, Some(&values[start..][..COLUMNS]))
    };
    refused(&on_host.unwrap(), 1, InvalidInput, "misaligned");
}

#[test]
fn buffers_that_cannot_take_the_results_are_refused_untouched() {
    let (caller, stranger) = (caller(), Caller::new());
    let points = random(10, (100, COLUMNS));
    let own_points = caller.buffer(points.as_slice().unwrap(), READ_WRITE);
    let wrapped = wrap::<f32>(&caller.engine, &own_points, points.dim()).unwrap();
    let index = caller.engine.index(&wrapped).build().unwrap();
    drop(wrapped);
    let search = |to: (&Mem, &Mem), after: &[Event]| index.query_self().nearest_into(K, to, after);
    let (indices, distances) = caller.results(100 * K, READ_WRITE);

    let (short, read_only) =
        (caller.results(100 * K - 2, READ_WRITE), caller.results(100 * K, MemFlags::READ_ONLY));
    assert_refused(search((&short.0, &distances), &[]), InvalidInput, "indices is too short");
    assert_refused(search((&indices, &short.1), &[]), InvalidInput, "distances is too short");
    assert_refused(search((&indices, &read_only.1), &[]), InvalidInput, "distances is read-only");
    assert_refused(search((&distances, &distances), &[]), InvalidInput, "overlaps the buffer for");
    assert_refused(search((&own_points, &distances), &[]), InvalidInput, "overlaps the wrapped");
    let foreign = stranger.results(100 * K, READ_WRITE);
    assert_refused(search((&foreign.0, &distances), &[]), WrongEngine, "another context");

    let (foreign, failed) =
        (Event::user(&stranger.context).unwrap(), Event::user(&caller.context).unwrap());
    assert_refused(
        search((&indices, &distances), std::slice::from_ref(&foreign)),
        WrongEngine,
        "an event",
    );
    foreign.set_complete().unwrap();
    // SAFETY: it is a live user event, whose status has not been set.
    assert_eq!(unsafe { ocl::ffi::clSetUserEventStatus(*failed.as_ptr_ref(), -1) }, 0);
    assert_refused(search((&indices, &distances), &[failed]), ErrorKind::Driver, "an event");

    assert_eq!(caller.read(&indices, &Event::empty()), [7; 100 * K + 1]);
    assert_eq!(caller.read(&distances, &Event::empty()), [7.0; 100 * K + 1]);
}

#[test]
fn parts_of_one_buffer_serve_unless_they_overlap() {
    let caller = caller();
    let points = random(11, (64, COLUMNS));
    let mut values = vec![0.0_f32; 6 << 10];
    values[1 << 10..][..points.len()].copy_from_slice(points.as_slice().unwrap());
    let whole = caller.buffer(&values, READ_WRITE);
    let part = |start: usize, length: usize| {
        whole.create_sub_buffer(None, start << 10, length << 10).unwrap()
    };
    let wrapped = wrap::<f32>(&caller.engine, &part(1, 2), points.dim()).unwrap();
    let index = caller.engine.index(&wrapped).build().unwrap();
    let search = |to: (&Mem, &Mem)| index.query_self().nearest_into(K, to, &[]);
    assert_refused(search((&part(2, 1), &part(4, 1))), InvalidInput, "overlaps the wrapped");
    assert_refused(search((&part(4, 1), &whole)), InvalidInput, "overlaps the wrapped");
    assert_refused(search((&part(3, 2), &part(4, 1))), InvalidInput, "overlaps the buffer for");

    let (indices, distances) = (part(3, 1), part(4, 1));
    let (done, _) = search((&indices, &distances)).unwrap();
    let expected = on_host(&points).build().unwrap().graph(K).unwrap();
    let found = caller.read(&indices, &done).into_iter().map(|bits| bits.to_bits() as usize);
    assert!(found.take(64 * K).eq(expected.indices().iter().copied()));
}
