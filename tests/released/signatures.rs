//! Each function with its released signature.
//!
//! One that is generic, or whose lifetimes matter, is called from a function of that signature.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::time::Duration;

use clknn::ndarray::{Array1, Array2, ArrayView2, AsArray};
use clknn::{
    Counts, Device, DeviceKind, DeviceNeighbours, DevicePoints, Element, Engine, EngineBuilder,
    Error, ErrorKind, Hook, HookData, Index, IndexBuilder, Input, Matches, Metric, Neighbours,
    Pairs, PointSource, Points, Query, Report, Result, Selector, Strategy,
};

fn knn<'a>(p: impl Into<Input<'a>>, q: impl Into<Input<'a>>, k: usize) -> Result<Neighbours> {
    clknn::knn(p, q, k)
}

const _: fn() -> Vec<Device> = clknn::devices;
const _: fn() -> Vec<String> = clknn::device_hints;
const _: fn(usize) -> Result<()> = clknn::set_threads;
const _: fn() -> Result<Selector> = Selector::from_env;

const _: fn(&Device) -> Selector = Device::selector;
const _: fn(&Device) -> &str = Device::name;
const _: fn(&Device) -> &str = Device::platform;
const _: fn(&Device) -> &str = Device::driver;
const _: fn(&Device) -> &str = Device::version;
const _: fn(&Device) -> DeviceKind = Device::kind;
const _: fn(&Device) -> u64 = Device::memory;
const _: fn(&Device) -> u32 = Device::compute_units;
const _: fn(&Device) -> bool = Device::has_fp64;
const _: fn(&Device) -> Option<&str> = Device::uuid;
const _: fn(&Device) -> Option<&str> = Device::pci_address;
const _: fn(&Device) -> Option<&str> = Device::unusable_reason;

const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |result| result;
const _: fn(&Error) -> ErrorKind = Error::kind;
const _: fn(&Error) -> Option<i32> = Error::raw_os_error;

const _: &[Metric] = Metric::ALL;
const _: fn(Metric) -> &'static str = Metric::name;
const _: &[Strategy] = Strategy::ALL;
const _: fn(Strategy) -> &'static str = Strategy::name;

const _: fn(EngineBuilder, u64) -> EngineBuilder = EngineBuilder::memory_limit;
const _: fn(EngineBuilder) -> Result<Engine> = EngineBuilder::build;

const _: fn(Selector) -> Result<Engine> = Engine::new;
const _: fn(Selector) -> EngineBuilder = Engine::builder;
const _: fn(&Engine) -> &[Device] = Engine::devices;
const _: fn(&Engine) -> Vec<Strategy> = Engine::strategies;
const _: fn(&Engine) -> u64 = Engine::peak_memory;

fn index<'a>(engine: &Engine, points: impl Into<Input<'a>>) -> IndexBuilder<'a> {
    Engine::index(engine, points)
}

fn index_shared<'a>(engine: &Engine, source: Arc<dyn PointSource>) -> IndexBuilder<'a> {
    Engine::index_shared(engine, source)
}

fn upload<'a>(engine: &Engine, rows: impl Into<Points<'a>>) -> Result<DevicePoints> {
    Engine::upload(engine, rows)
}

fn points<'a>() {
    let _: fn(&Points<'a>) -> usize = Points::rows;
    let _: fn(&Points<'a>) -> usize = Points::columns;
    let _: fn(&Points<'a>, Range<usize>) -> Points<'a> = Points::slice_rows;
    let _: fn(&Points<'a>) -> Result<()> = Points::check_finite;
}

fn from_slice<'a, T: Element>() -> fn(&'a [T], usize) -> Result<Points<'a>> {
    Points::from_slice::<T>
}

const _: fn(&DevicePoints) -> usize = DevicePoints::rows;
const _: fn(&DevicePoints) -> usize = DevicePoints::columns;
const _: fn(&DevicePoints) -> &Engine = DevicePoints::engine;

fn index_builder<'a>() {
    let _: fn(IndexBuilder<'a>, usize) -> IndexBuilder<'a> = IndexBuilder::batch;
    let _: fn(IndexBuilder<'a>, &'a [usize]) -> IndexBuilder<'a> = IndexBuilder::offsets;
    let _: fn(IndexBuilder<'a>, Metric) -> IndexBuilder<'a> = IndexBuilder::metric;
    let _: fn(IndexBuilder<'a>, Strategy) -> IndexBuilder<'a> = IndexBuilder::strategy;
    let _: fn(IndexBuilder<'a>, &[f64]) -> IndexBuilder<'a> = IndexBuilder::periodic;
    let _: fn(IndexBuilder<'a>, bool) -> IndexBuilder<'a> = IndexBuilder::skip_invalid;
    let _: fn(IndexBuilder<'a>) -> Result<Index> = IndexBuilder::build;
}

const _: fn(&Index) -> usize = Index::rows;
const _: fn(&Index) -> usize = Index::columns;
const _: fn(&Index) -> Metric = Index::metric;
const _: fn(&Index) -> &Engine = Index::engine;
const _: fn(&Index, usize) -> Result<Neighbours> = Index::graph;
const _: fn(&Index) -> Query<'_> = Index::query_self;

fn copy_points<T: Element>() -> fn(&Index) -> Result<Array2<T>> {
    Index::copy_points::<T>
}

fn search<'a>(index: &'a Index, queries: impl Into<Input<'a>>, k: usize) -> Result<Neighbours> {
    Index::search(index, queries, k)
}

fn query<'a>(index: &'a Index, queries: impl Into<Input<'a>>) -> Query<'a> {
    Index::query(index, queries)
}

fn query_options<'a>() {
    let _: fn(Query<'a>, usize) -> Query<'a> = Query::batch;
    let _: fn(Query<'a>, &'a [usize]) -> Query<'a> = Query::offsets;
    let _: fn(Query<'a>, Range<usize>) -> Query<'a> = Query::rows;
    let _: fn(Query<'a>, bool) -> Query<'a> = Query::include_self;
    let _: fn(Query<'a>, f64) -> Query<'a> = Query::max_distance;
    let _: fn(Query<'a>, &'a Hook) -> Query<'a> = Query::pre_hook;
    let _: fn(Query<'a>, &'a Hook) -> Query<'a> = Query::post_hook;
    let _: fn(Query<'a>, usize) -> Result<Neighbours> = Query::nearest;
    let _: fn(Query<'a>, usize) -> Result<DeviceNeighbours> = Query::nearest_on_device;
    let _: fn(Query<'a>, f64) -> Result<Matches> = Query::within;
    let _: fn(Query<'a>, bool) -> Query<'a> = Query::pad;
    let _: fn(Query<'a>, f64) -> Result<Counts> = Query::count;
    let _: fn(Query<'a>, f64) -> Result<Pairs> = Query::pairs;
}

fn max_distances<'a>(query: Query<'a>, radii: impl AsArray<'a, f64>) -> Query<'a> {
    Query::max_distances(query, radii)
}

fn filter<'a>(query: Query<'a>, allowed: impl AsArray<'a, bool>) -> Query<'a> {
    Query::filter(query, allowed)
}

fn same_label<'a>(
    query: Query<'a>,
    p: impl AsArray<'a, u32>,
    q: impl AsArray<'a, u32>,
) -> Query<'a> {
    Query::same_label(query, p, q)
}

fn other_labels<'a>(
    query: Query<'a>,
    p: impl AsArray<'a, u32>,
    q: impl AsArray<'a, u32>,
) -> Query<'a> {
    Query::other_labels(query, p, q)
}

fn on_progress<'a>(
    query: Query<'a>,
    callback: impl FnMut(f64) -> ControlFlow<()> + Send + 'a,
) -> Query<'a> {
    Query::on_progress(query, callback)
}

const _: unsafe fn(&str) -> Hook = Hook::new;

fn with(hook: Hook, name: &str, data: impl Into<HookData>) -> Hook {
    Hook::with(hook, name, data)
}

fn set(hook: &mut Hook, name: &str, data: impl Into<HookData>) {
    Hook::set(hook, name, data)
}

const _: fn(&Neighbours) -> ArrayView2<'_, usize> = Neighbours::indices;
const _: fn(&Neighbours) -> ArrayView2<'_, f64> = Neighbours::distances;
const _: fn(&Neighbours) -> Array1<usize> = Neighbours::counts;
const _: fn(&Neighbours) -> &Report = Neighbours::report;
const _: fn(Neighbours) -> (Array2<usize>, Array2<f64>) = Neighbours::into_arrays;

const _: fn(&DeviceNeighbours) -> &Report = DeviceNeighbours::report;
const _: fn(&DeviceNeighbours) -> Result<Neighbours> = DeviceNeighbours::download;

const _: fn(&Matches) -> &[usize] = Matches::offsets;
const _: fn(&Matches) -> &[usize] = Matches::indices;
const _: fn(&Matches) -> &[f64] = Matches::distances;
const _: fn(&Matches) -> &Report = Matches::report;
const _: fn(Matches) -> (Vec<usize>, Vec<usize>, Vec<f64>) = Matches::into_vecs;

fn rows(matches: &Matches) -> impl ExactSizeIterator<Item = (&[usize], &[f64])> + Send + Sync {
    Matches::rows(matches)
}

const _: fn(&Counts) -> &[usize] = Counts::counts;
const _: fn(&Counts) -> &Report = Counts::report;
const _: fn(Counts) -> Vec<usize> = Counts::into_vec;

const _: fn(&Pairs) -> ArrayView2<'_, usize> = Pairs::indices;
const _: fn(&Pairs) -> &Report = Pairs::report;
const _: fn(Pairs) -> Array2<usize> = Pairs::into_array;

const _: fn(&Report) -> &str = Report::device;
const _: fn(&Report) -> Strategy = Report::strategy;
const _: fn(&Report) -> &[(&'static str, Duration)] = Report::kernel_times;
const _: fn(&Report) -> u64 = Report::rescored;
const _: fn(&Report) -> u64 = Report::stepped_down;
const _: fn(&Report) -> u64 = Report::exact_queries;
const _: fn(&Report) -> u64 = Report::scratch_bytes;
const _: fn(&mut Report, &Report) = Report::merge;

#[cfg(feature = "interop")]
mod interop {
    use clknn::ocl::Event;
    use clknn::ocl::core::{CommandQueue, Mem};
    use clknn::{DevicePoints, Element, Engine, Query, Report, Result};

    const _: fn(&CommandQueue, Option<u64>) -> Result<Engine> = Engine::from_queue;

    fn wrap<T: Element>()
    -> unsafe fn(&Engine, &Mem, (usize, usize), &[Event]) -> Result<DevicePoints> {
        Engine::wrap::<T>
    }

    fn nearest_into<'a>() -> fn(Query<'a>, usize, (&Mem, &Mem), &[Event]) -> Result<(Event, Report)>
    {
        Query::nearest_into
    }
}
