//! The signatures of a collection, and the files in `stored`, which the release wrote.

use std::ops::ControlFlow;
use std::path::Path;

use clknn::ndarray::{Array2, AsArray, array};
use clknn::{
    Collection, CollectionQuery, Element, Engine, Matches, Metric, Neighbours, NewRows, Points,
    Result, f16,
};

fn new<T: Element>() -> fn(&Engine, usize, Metric) -> Result<Collection> {
    Collection::new::<T>
}

const _: fn(&Collection) -> usize = Collection::len;
const _: fn(&Collection) -> bool = Collection::is_empty;
const _: fn(&Collection) -> usize = Collection::columns;
const _: fn(&Collection) -> &'static str = Collection::element;
const _: fn(&Collection) -> Metric = Collection::metric;
const _: fn(&Collection) -> &Engine = Collection::engine;
const _: fn(&Collection, usize) -> bool = Collection::contains;
const _: fn(&Collection) -> Vec<usize> = Collection::ids;
const _: fn(&Collection, NewRows<'_>) -> Result<()> = Collection::upsert;
const _: fn(&Collection) -> Result<Vec<u8>> = Collection::to_bytes;
const _: fn(&Engine, &[u8]) -> Result<Collection> = Collection::from_bytes;

fn by_id<'a, T: Element>(collection: &Collection, ids: impl AsArray<'a, usize> + Copy) {
    let _: Result<Array2<T>> = Collection::get::<T>(collection, ids);
    let _: Result<Vec<i64>> = Collection::labels(collection, ids);
    let _: Result<usize> = Collection::remove(collection, ids);
}

fn add<'a>(collection: &Collection, rows: impl Into<NewRows<'a>>) -> Result<Vec<usize>> {
    Collection::add(collection, rows)
}

fn new_rows<'a>(
    points: impl Into<Points<'a>>,
    ids: impl AsArray<'a, usize>,
    labels: impl AsArray<'a, i64>,
) -> NewRows<'a> {
    NewRows::labels(NewRows::ids(NewRows::new(points), ids), labels)
}

fn search<'a>(collection: &'a Collection, queries: impl Into<Points<'a>> + Copy, k: usize) {
    let _: Result<Neighbours> = Collection::search(collection, queries, k);
    let _: CollectionQuery<'a> = Collection::query(collection, queries);
    let _: fn(CollectionQuery<'a>, f64) -> CollectionQuery<'a> = CollectionQuery::max_distance;
    let _: fn(CollectionQuery<'a>, usize) -> Result<Neighbours> = CollectionQuery::nearest;
    let _: fn(CollectionQuery<'a>, f64) -> Result<Matches> = CollectionQuery::within;
}

fn options<'a>(
    query: CollectionQuery<'a>,
    ids: impl AsArray<'a, usize>,
    labels: impl AsArray<'a, i64>,
    callback: impl FnMut(f64) -> ControlFlow<()> + Send + 'a,
) -> CollectionQuery<'a> {
    query.only(ids).same_label(labels).on_progress(callback)
}

fn files(
    collection: &Collection,
    path: impl AsRef<Path> + Copy,
    callback: impl FnMut(f64) -> ControlFlow<()> + Copy,
) {
    let _: Result<()> = Collection::save(collection, path);
    let _: Result<()> = Collection::save_with_progress(collection, path, callback);
    let _: Result<Collection> = Collection::load(collection.engine(), path);
    let _: Result<Collection> = Collection::load_with_progress(collection.engine(), path, callback);
}

fn assert_opens<T: Element>(name: &str) {
    let path = format!("{}/tests/released/stored/{name}.clknn", env!("CARGO_MANIFEST_DIR"));
    let collection =
        Collection::load(&Engine::new("host".parse().unwrap()).unwrap(), path).unwrap();
    let ids = collection.ids();
    assert_eq!(ids, [2, 5, 7, 1 << 40]);
    assert_eq!(collection.labels(&ids).unwrap(), [7, -1, 7, 1 << 60]);
    let rows = collection.get::<T>(&ids).unwrap();
    assert_eq!(rows.mapv(Into::<f64>::into), array![[0., 1.], [3., 4.], [6., 0.], [0., 2.]]);
    let found = collection.search(&array![[1.0, 2.0]], 3).unwrap();
    assert_eq!(found.indices(), array![[1 << 40, 2, 5]]);
    assert_eq!(found.distances(), array![[1.0, 2.0, 4.0]]);
    assert_eq!(collection.add(&rows).unwrap()[0], (1 << 40) + 10);
}

#[test]
fn stored_collections_open() {
    assert_opens::<f16>("float16");
    assert_opens::<f32>("float32");
    assert_opens::<f64>("float64");
    assert_opens::<u8>("uint8");
    assert_opens::<i8>("int8");
}
