//! A call that is refused names its cause and changes nothing.

use std::ops::ControlFlow;

use clknn::ndarray::{Array2, array};
use clknn::{Collection, Element, Engine, ErrorKind, Metric, NewRows, Points, f16};

use crate::support::{Site, assert_error, assert_invalid, holding, host, uniform};

#[test]
fn a_change_with_one_bad_row_changes_nothing() {
    let collection = holding(&uniform(1, 400, 2));
    let before = collection.to_bytes().unwrap();
    // The first size would go to the tail, and the second would become a segment.
    for count in [3, 600] {
        let (good, last) = (uniform(2, count, 2), count - 1);
        let (mut bad, new_ids) = (good.clone(), Vec::from_iter(1000..1000 + count));
        bad[[last, 1]] = f32::NAN;
        let cause = format!("row {last}, column 1 of the points is NaN");
        assert_invalid(collection.add(&bad), &cause);
        let old_ids = Vec::from_iter(0..count);
        assert_invalid(collection.upsert(NewRows::new(&bad).ids(&old_ids)), &cause);
        for (id, cause) in [(7, "the id 7 exists"), (1000, "given twice"), (usize::MAX, "past")] {
            let ids = [&new_ids[..last], &[id]].concat();
            assert_invalid(collection.add(NewRows::new(&good).ids(&ids)), cause);
        }
        assert_invalid(collection.add(NewRows::new(&good).ids(&[5000])), "1 ids for");
        assert_invalid(collection.add(NewRows::new(&good).labels(&[1, 2])), "2 labels for");
        assert_invalid(collection.upsert(NewRows::new(&good)), "needs the ids");
    }
    assert_invalid(collection.add(&uniform(3, 1, 3)), "3 dimensions and the collection has 2");
    assert_invalid(collection.add(&array![[0.0_f64, 0.0]]), "f64 and the collection holds f32");
    assert_invalid(collection.get::<f32>(&[3, 400]), "no row has the id 400");
    assert_invalid(collection.get::<f64>(&[3]), "f32, and not f64");
    assert_eq!(collection.to_bytes().unwrap(), before);
}

#[test]
fn rounding_stores_the_nearest_value_or_names_one_beyond_the_range() {
    fn stored<T: Element>(values: &[f64]) -> clknn::Result<Vec<f64>> {
        let collection = Collection::new::<T>(&host(), values.len(), Metric::Euclidean)?;
        collection.add(NewRows::new(Points::from_slice(values, values.len())?).round(true))?;
        Ok(collection.get::<T>(&[0])?.iter().map(|&value| value.into()).collect())
    }
    assert_eq!(stored::<f32>(&[0.1, 1e-46]).unwrap(), [f64::from(0.1_f32), 0.0]);
    // By way of f32, the second would become the tie that the first is.
    let (tie, step) = (1.0 + 2_f64.powi(-11), 2_f64.powi(-10));
    let halves = stored::<f16>(&[tie, tie + 1e-12, -tie - step + 1e-12, 65_519.999_999]).unwrap();
    assert_eq!(halves, [1.0, 1.0 + step, -1.0 - step, 65_504.0]);
    assert_eq!(stored::<u8>(&[-0.5, 2.5, 3.5, 255.4]).unwrap(), [0.0, 2.0, 4.0, 255.0]);
    assert_eq!(stored::<i8>(&[-128.5, -1.6, 127.4]).unwrap(), [-128.0, -2.0, 127.0]);
    assert_invalid(stored::<f32>(&[0.0, 1e39]), "column 1 of the points is 1e39, which is beyond");
    assert_invalid(stored::<f16>(&[65_520.0]), "beyond the range of f16");
    assert_invalid(stored::<u8>(&[255.5]), "beyond the range of u8");
    assert_invalid(stored::<i8>(&[f64::NAN]), "is NaN");
    let cosine = Collection::new::<f32>(&host(), 1, Metric::Cosine).unwrap();
    assert_invalid(cosine.add(&array![[0.1]]), "NewRows::round");
    assert_invalid(cosine.add(NewRows::new(&array![[1e-50]]).round(true)), "is zero");
}

#[test]
fn the_metric_refuses_rows_when_they_are_given() {
    let engine = host();
    assert_invalid(Collection::new::<f32>(&engine, 0, Metric::Dot), "0 dimensions");
    assert_invalid(Collection::new::<f32>(&engine, 8, Metric::Hamming), "packed in u8");
    assert_invalid(Collection::new::<f64>(&engine, 3, Metric::Haversine), "needs 2 columns");
    let cosine = Collection::new::<f32>(&engine, 1, Metric::Cosine).unwrap();
    assert_invalid(cosine.add(&array![[1_f32], [0.0]]), "row 1 of the points is zero");
    assert!(cosine.is_empty());
    assert_invalid(cosine.search(&array![[0.0]], 1), "row 0 of the queries is zero");
    let bits = Collection::new::<u8>(&engine, 1, Metric::Jaccard).unwrap();
    assert_invalid(bits.search(&array![[1.0]], 1), "the queries are not u8");
}

#[test]
fn a_bad_search_is_refused_even_with_no_rows() {
    for rows in [0, 500] {
        let (collection, queries) = (holding(&uniform(1, rows, 2)), uniform(2, 2, 2));
        assert_invalid(collection.search(&queries, 0), "k is 0");
        assert_invalid(collection.search(&array![[0.0]], 1), "1 dimensions");
        assert_invalid(collection.query(&queries).within(-1.0), "the radius is -1");
        assert_invalid(collection.query(&queries).max_distance(f64::NAN).nearest(1), "is NaN");
        assert_invalid(collection.query(&queries).same_label(&[1]).nearest(1), "1 query labels");
        let bad = array![[0.0, 0.0], [0.0, f64::INFINITY]];
        assert_invalid(collection.query(&bad).same_label(&[0, 1]).nearest(1), "row 1, column 1");
    }
}

#[test]
fn counted_ids_are_never_used_again_and_can_run_out() {
    let (collection, row) = (holding(&uniform(1, 3, 1)), array![[0_f32]]);
    collection.remove(&[0, 1, 2]).unwrap();
    let collection = Collection::from_bytes(&host(), &collection.to_bytes().unwrap()).unwrap();
    assert_eq!(collection.add(&row).unwrap(), [3]);
    let largest = isize::MAX as usize;
    collection.add(NewRows::new(&row).ids(&[largest])).unwrap();
    let collection = Collection::from_bytes(&host(), &collection.to_bytes().unwrap()).unwrap();
    assert_invalid(collection.add(&row), "give ids");
    assert_eq!(collection.search(&row, 2).unwrap().indices(), array![[3, largest]]);
}

#[test]
fn the_memory_limit_holds_for_the_matches_of_all_segments_together() {
    let engine = Engine::builder("host".parse().unwrap()).memory_limit(1 << 20).build().unwrap();
    let collection = Collection::new::<f32>(&engine, 1, Metric::Euclidean).unwrap();
    let queries = Array2::<f32>::zeros((100, 1));
    collection.add(&uniform(1, 600, 1)).unwrap();
    assert_eq!(collection.query(&queries).within(2.0).unwrap().indices().len(), 60_000);
    collection.add(&uniform(2, 100, 1)).unwrap();
    assert_error(collection.query(&queries).within(2.0), ErrorKind::OutOfMemory, "the limit is");
}

#[test]
fn progress_reaches_one_and_can_cancel() {
    let (collection, queries) = (holding(&uniform(1, 3000, 8)), uniform(2, 50, 8));
    collection.add(&uniform(3, 300, 8)).unwrap();
    let mut shares = Vec::new();
    let record = |share| {
        shares.push(share);
        ControlFlow::Continue(())
    };
    collection.query(&queries).on_progress(record).nearest(5).unwrap();
    assert!(shares.is_sorted() && shares[0] < 1.0 && shares.last() == Some(&1.0), "{shares:?}");
    let stopped = collection.query(&queries).on_progress(|_| ControlFlow::Break(())).nearest(5);
    assert_error(stopped, ErrorKind::Cancelled, "cancelled");
}

#[test]
fn a_change_can_be_cancelled_to_the_last_and_can_follow_one_from_its_own_callback() {
    let site = Site::new();
    holding(&uniform(1, 1000, 2)).save(&site.path).unwrap();
    cancel_and_nest(&site.load().unwrap());
    let open = site.open().build().unwrap();
    cancel_and_nest(&open);
    assert_eq!(site.load().unwrap().to_bytes().unwrap(), open.to_bytes().unwrap());
}

fn cancel_and_nest(collection: &Collection) {
    // These go to the tail, become a segment, and bring a merge.
    for count in [3, 260, 2000] {
        let (rows, ids) = (uniform(2, count, 2), Vec::from_iter(0..count));
        let (before, stop) = (collection.to_bytes().unwrap(), |_| ControlFlow::Break(()));
        let cancelled = [
            collection.add_watched(NewRows::new(&rows), stop).map(drop),
            collection.upsert_watched(NewRows::new(&rows).ids(&ids), stop),
            collection.remove_watched((&ids).into(), stop).map(drop),
        ];
        cancelled
            .into_iter()
            .for_each(|each| assert_error(each, ErrorKind::Cancelled, "cancelled"));
        assert_eq!(collection.to_bytes().unwrap(), before);

        let next = collection.len();
        let add_one = |_| {
            collection.add(&uniform(3, 1, 2)).unwrap();
            ControlFlow::Continue(())
        };
        let added = collection.add_watched(NewRows::new(&rows), add_one).unwrap();
        assert_eq!((added[0], collection.len()), (next + 1, next + 1 + count));
    }
}
