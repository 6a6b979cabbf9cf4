//! Every filter and their combinations beside the model, until the labels have their views and after.

use std::collections::BTreeMap;

use clknn::ndarray::{Array2, ArrayView2, Axis, array, s};
use clknn::{Collection, CollectionQuery, Engine, Metric, NO_MATCH, NewRows};
use rand::RngExt;

use crate::model::Model;
use crate::support::{Random, assert_invalid, engines, holding, host, seeded, uniform};

const COLUMNS: usize = 16;

#[derive(Debug, Default)]
struct Filters {
    only: Option<Vec<usize>>,
    excluded: Vec<usize>,
    labels: Option<Array2<i64>>,
    candidates: Option<Array2<usize>>,
}

impl Filters {
    fn apply<'a>(&'a self, query: CollectionQuery<'a>) -> CollectionQuery<'a> {
        let query = self.only.iter().fold(query, |query, ids| query.only(ids));
        let query = self.labels.iter().fold(query, |query, labels| query.any_label(labels));
        self.candidates
            .iter()
            .fold(query, |query, ids| query.candidates(ids))
            .exclude(&self.excluded)
    }

    fn allows(&self, query: usize, id: usize, label: i64) -> bool {
        let has = |all: &Array2<i64>| all.row(query % all.nrows()).iter().any(|&own| own == label);
        self.labels.as_ref().is_none_or(has)
            && self
                .candidates
                .as_ref()
                .is_none_or(|all| all.row(query).iter().any(|&own| own == id))
            && self.only.as_ref().is_none_or(|ids| ids.binary_search(&id).is_ok())
            && !self.excluded.contains(&id)
    }
}

/// Coarse values give ties. The labels 0 and 1 have many rows, 2 to 4 some, and the others few. There are two
/// segments, of which one has gaps among its ids, and a tail.
fn filled(engine: &Engine, rows: usize) -> (Collection, Model) {
    let (metric, mut random) = (Metric::Euclidean, seeded(1));
    let collection = Collection::new::<f32>(engine, COLUMNS, metric).unwrap();
    let mut model = Model { metric, rows: BTreeMap::new(), next_id: 0 };
    for (first, step, count) in [(0, 1, rows), (rows, 3, rows / 8), (2 * rows, 1, 20)] {
        let points = uniform(first as u64, count, COLUMNS).mapv(|value| (3.0 * value).floor());
        let ids = Vec::from_iter((0..count).map(|nth| first + step * nth));
        let label = |_| match random.random_range(0..20) {
            0..16 => random.random_range(0..2),
            16..19 => random.random_range(2..5),
            _ => random.random_range(5..40),
        };
        let labels = Vec::from_iter((0..count).map(label));
        collection.add(NewRows::new(&points).ids(&ids).labels(&labels)).unwrap();
        for ((id, label), row) in ids.into_iter().zip(labels).zip(points.rows()) {
            model.put(id, Some(label), row.mapv(f64::from).to_vec());
        }
    }
    (collection, model)
}

/// Gives the route.
#[track_caller]
fn check(
    (collection, model): &(Collection, Model),
    queries: ArrayView2<'_, f32>,
    filters: &Filters,
    k: usize,
) -> String {
    let found = filters.apply(collection.query(queries)).nearest(k).unwrap();
    let matches = filters
        .candidates
        .is_none()
        .then(|| filters.apply(collection.query(queries)).within(3.0).unwrap());
    for (nth, query) in queries.rows().into_iter().enumerate() {
        let mut all = model
            .ranking(&query.mapv(f64::from).to_vec(), |id, label| filters.allows(nth, id, label));
        if let Some((ids, distances)) = matches.as_ref().and_then(|matches| matches.rows().nth(nth))
        {
            let near = all.iter().copied().take_while(|&(_, distance)| distance <= 3.0);
            assert!(ids.iter().copied().zip(distances.iter().copied()).eq(near), "{filters:?}");
        }
        all.resize(k, (NO_MATCH, f64::INFINITY));
        let own =
            found.indices().row(nth).to_vec().into_iter().zip(found.distances().row(nth).to_vec());
        assert_eq!(
            Vec::from_iter(own),
            all,
            "query {nth} on {:?}: {filters:?}",
            collection.engine()
        );
    }
    found.report().route().to_owned()
}

fn drawn(random: &mut Random, (queries, ids): (usize, usize), nearest: &[usize]) -> Filters {
    let mut pick = |options: &[usize]| options[random.random_range(0..options.len())];
    let (listed, excluded) = (pick(&[0, 0, 0, 30, ids / 4, 2 * ids]), pick(&[0, 0, 3, 60]));
    let (labels, width) =
        ((pick(&[1, queries]), pick(&[0, 1, 1, 3, 30])), pick(&[0, 0, 0, 1, 200]));
    let mut only = Vec::from_iter((0..listed).map(|_| random.random_range(0..ids)));
    only.sort_unstable();
    let mut label = || {
        random.random_range(0..2) * random.random_range(0..7) * random.random_range(1..7)
            + random.random_range(0..2)
    };
    let labels = (labels.1 > 0).then(|| Array2::from_shape_simple_fn(labels, &mut label));
    let candidate = || random.random_range(0..ids / 4).wrapping_mul(4).wrapping_sub(1);
    Filters {
        only: (listed > 0).then_some(only),
        excluded: nearest[..excluded].to_vec(),
        labels,
        candidates: (width > 0).then(|| Array2::from_shape_simple_fn((queries, width), candidate)),
    }
}

#[test]
fn any_filters_together_give_the_models_answer() {
    for engine in engines() {
        let is_host = engine.devices()[0].kind() == clknn::DeviceKind::Host;
        let (rows, rounds) = if is_host { (6000, 120) } else { (2400, 12) };
        let (mut both, mut random) = (filled(&engine, rows), seeded(2));
        for round in 0..rounds {
            let queries = uniform(round, [1, 1, 5][round as usize % 3], COLUMNS)
                .mapv(|value| (3.0 * value).floor());
            let nearest =
                both.0.search(queries.slice(s![..1, ..]), 60).unwrap().indices().row(0).to_vec();
            if round >= rounds / 2 {
                // Removing the nearest defeats a search that only looks a little farther.
                let gone = &nearest[..[1, 40][round as usize % 2]];
                both.0.remove(gone).unwrap();
                both.1.rows.retain(|id, _| !gone.contains(id));
            }
            let filters = drawn(&mut random, (queries.nrows(), 2 * rows + 30), &nearest);
            check(&both, queries.view(), &filters, [1, 7, 150][random.random_range(0..3)]);
        }
        for label in [0, 3, 17, -1] {
            let own = both.1.rows.iter().filter(|(_, row)| row.0 == label).map(|(&id, _)| id);
            assert_eq!(both.0.ids_with_label(label).unwrap(), Vec::from_iter(own));
        }
    }
}

#[test]
fn a_label_that_is_asked_for_again_gets_a_view_which_heeds_later_changes() {
    let (mut both, query) = (filled(&host(), 20_000), uniform(3, 1, COLUMNS));
    let of_label = |label, excluded: &[usize]| Filters {
        labels: Some(array![[label]]),
        excluded: excluded.to_vec(),
        ..Filters::default()
    };
    for label in [2, 3] {
        let route = || {
            both.0
                .query(&query)
                .same_label(&[label])
                .nearest(5)
                .unwrap()
                .report()
                .route()
                .to_owned()
        };
        let searches = (0..200).take_while(|_| route() != "kept").count();
        assert!((1..200).contains(&searches), "{searches}");
        assert_eq!(check(&both, query.view(), &of_label(label, &[]), 5), "kept");
    }
    let nearest =
        both.0.query(&query).same_label(&[2]).nearest(50).unwrap().indices().row(0).to_vec();
    for count in [1, 50] {
        assert_eq!(check(&both, query.view(), &of_label(2, &nearest[..count]), 5), "kept");
    }
    both.0.remove(&nearest).unwrap();
    both.1.rows.retain(|id, _| !nearest.contains(id));
    assert_eq!(check(&both, query.view(), &of_label(2, &[]), 5), "kept");

    std::thread::scope(|scope| {
        for label in 0..6 {
            let (both, query) = (&both, &query);
            scope.spawn(move || {
                (0..30).for_each(|_| _ = check(both, query.view(), &of_label(label, &[]), 3))
            });
        }
    });
}

#[test]
fn searches_that_share_a_pass_leave_out_their_own_ids() {
    let points = uniform(4, 1 << 14, 128);
    let collection = holding(&points);
    std::thread::scope(|scope| {
        for row in 0..4 {
            let (collection, query) = (&collection, points.row(row).insert_axis(Axis(0)));
            scope.spawn(move || {
                let all = collection.search(query, 5 + row).unwrap().indices().row(0).to_vec();
                let found = collection.query(query).exclude(&all[..row]).nearest(5).unwrap();
                assert_eq!(found.indices().row(0).to_vec(), all[row..]);
            });
        }
    });
}

#[test]
fn labels_and_candidates_need_a_row_for_each_query() {
    let (collection, queries) = (holding(&uniform(5, 9, 2)), uniform(6, 3, 2));
    let (labels, ids, few_ids) = (array![[0], [0]], array![[0], [1], [2]], array![[0]]);
    let (no_labels, no_ids) = (Array2::zeros((3, 0)), Array2::zeros((3, 0)));
    let query = || collection.query(&queries);
    assert_invalid(query().any_label(&labels).nearest(1), "2 rows of query labels for 3 queries");
    assert_invalid(query().same_label(&[0]).nearest(1), "1 query labels for 3 queries");
    assert_invalid(query().candidates(&few_ids).nearest(1), "1 rows of candidates for 3 queries");
    assert_invalid(query().candidates(&ids).within(1.0), "k nearest");
    for none in [query().any_label(&no_labels), query().candidates(&no_ids)] {
        assert_eq!(none.nearest(1).unwrap().indices(), Array2::from_elem((3, 1), NO_MATCH));
    }
}
