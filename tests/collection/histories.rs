//! Random histories of changes, saves, loads, openings and kills, with searches between them, beside the model.

use std::collections::BTreeSet;
use std::fmt::Debug;

use clknn::ndarray::{Array2, ArrayView1, ShapeBuilder, array};
use clknn::{Collection, Element, Engine, Metric, NO_MATCH, NewRows, f16};
use rand::RngExt;

use crate::model::Model;
use crate::support::{Random, Site, engines, host, seeded};

struct History<T> {
    collection: Collection,
    /// Whether the collection lives at the site.
    is_open: bool,
    site: Site,
    model: Model,
    random: Random,
    /// Gets a number from 1 to 6. So few values make many ties.
    value: fn(u8) -> T,
    /// The devices that the reports have named.
    devices: BTreeSet<String>,
}

fn widened<T: Element>(row: ArrayView1<T>) -> Vec<f64> {
    row.iter().map(|&value| value.into()).collect()
}

impl<T: Element + Debug> History<T> {
    fn pick<V: Copy>(&mut self, choices: &[V]) -> V {
        choices[self.random.random_range(0..choices.len())]
    }

    fn rows(&mut self, count: usize) -> Array2<T> {
        let shape = (count, self.collection.columns()).set_f(self.random.random_bool(0.2));
        Array2::from_shape_simple_fn(shape, || (self.value)(self.random.random_range(1..=6)))
    }

    /// Distinct and in no order. Some exist, some did, and some never have.
    fn ids(&mut self, count: usize) -> Vec<usize> {
        let (mut seen, end) = (BTreeSet::new(), self.model.next_id + 5);
        let drawn = (0..count).map(|_| self.random.random_range(0..end));
        drawn.filter(|&id| seen.insert(id)).collect()
    }

    /// One label is common, and the others are rare.
    fn labels(&mut self, count: usize) -> Vec<i64> {
        (0..count).map(|_| self.pick(&[0, 0, 0, 0, 0, 0, 0, 1, -1, i64::MAX, i64::MIN])).collect()
    }

    fn insert(&mut self) {
        let count = self.pick(&[0, 1, 1, 1, 5, 40, 130, 300, 900]);
        let (replaces, mut ids) = (self.random.random_bool(0.4), self.ids(count));
        ids.retain(|id| replaces || !self.model.rows.contains_key(id));
        let is_counted = !replaces && self.random.random_bool(0.6);
        if is_counted {
            ids = (self.model.next_id..).take(count).collect();
        }
        let (points, has_labels) = (self.rows(ids.len()), self.random.random_bool(0.7));
        let (labels, mut new) = (self.labels(ids.len()), NewRows::new(&points));
        if !is_counted {
            new = new.ids(&ids);
        }
        if has_labels {
            new = new.labels(&labels);
        }
        match replaces {
            true => self.collection.upsert(new).unwrap(),
            false => assert_eq!(self.collection.add(new).unwrap(), ids),
        }
        for (nth, &id) in ids.iter().enumerate() {
            self.model.put(id, has_labels.then(|| labels[nth]), widened(points.row(nth)));
        }
    }

    fn remove(&mut self) {
        let count = self.pick(&[0, 1, 1, 20, 20, 300, self.model.next_id / 2]);
        let mut ids = match self.random.random_bool(0.04) {
            true => self.collection.ids(),
            false => self.ids(count),
        };
        ids.extend_from_within(..ids.len() / 8);
        let existing = ids.iter().filter(|id| self.model.rows.remove(id).is_some()).count();
        assert_eq!(self.collection.remove(&ids).unwrap(), existing);
    }

    fn restart(&mut self) {
        let (engine, path) = (self.collection.engine().clone(), self.site.path.clone());
        match (self.is_open, self.random.random_bool(0.7)) {
            (true, true) => self.site.kill(&self.collection),
            (true, false) => self.collection.close().unwrap(),
            (false, _) => self.collection.save(&path).unwrap(),
        }
        self.collection = Collection::open(&engine, &path).read_only(true).build().unwrap();
        self.compare_contents();
        self.compare_a_search();
        self.is_open = self.random.random_bool(0.7);
        self.collection = match self.is_open {
            true => Collection::open(&engine, &path).build().unwrap(),
            false => Collection::load(&engine, &path).unwrap(),
        };
    }

    fn compare_contents(&self) {
        let ids = self.collection.ids();
        assert!(ids.iter().eq(self.model.rows.keys()));
        let (rows, labels) =
            (self.collection.get::<T>(&ids).unwrap(), self.collection.labels(&ids));
        let held = labels.unwrap().into_iter().zip(rows.outer_iter().map(widened));
        assert!(held.eq(self.model.rows.values().cloned()));
    }

    fn compare_a_search(&mut self) {
        let count = self.pick(&[0, 1, 3, 6]);
        let (queries, labels) = (self.rows(count), self.labels(count));
        let labels = self.random.random_bool(0.35).then_some(labels);
        let listed = self.pick(&[0, 4, 60, 3 * self.model.next_id]);
        let mut only = self.random.random_bool(0.35).then(|| self.ids(listed));
        only.iter_mut().for_each(|ids| ids.extend_from_within(..ids.len() / 4));
        let set = only.as_ref().map(BTreeSet::from_iter);
        let mut expected = Vec::from_iter(queries.outer_iter().enumerate().map(|(nth, query)| {
            self.model.ranking(&widened(query), |id, label| {
                set.as_ref().is_none_or(|set| set.contains(&id))
                    && labels.as_ref().is_none_or(|labels| labels[nth] == label)
            })
        }));
        // A radius that some row lies at exactly.
        let edge = expected.first().and_then(|all| all.get(all.len() / 30)).map(|found| found.1);
        let radius = edge.filter(|_| self.random.random_bool(0.4));
        expected.iter_mut().for_each(|all| all.retain(|found| radius.is_none_or(|r| found.1 <= r)));
        let (k, is_within) = (self.pick(&[1, 10, 10, 70]), self.random.random_bool(0.5));

        let mut query = self.collection.query(&queries);
        if let Some(ids) = &only {
            query = query.only(ids);
        }
        if let Some(labels) = &labels {
            query = query.same_label(labels);
        }
        let pairs = |ids: Vec<usize>, distances: Vec<f64>| ids.into_iter().zip(distances).collect();
        let found: Vec<Vec<_>> = if let Some(radius) = radius.filter(|_| is_within) {
            let found = query.within(radius).unwrap();
            found.rows().map(|(ids, distances)| pairs(ids.into(), distances.into())).collect()
        } else {
            let found = query.max_distance(radius.unwrap_or(f64::INFINITY)).nearest(k).unwrap();
            self.devices.extend(found.report().device().split(" + ").map(str::to_owned));
            expected.iter_mut().for_each(|all| all.resize(k, (NO_MATCH, f64::INFINITY)));
            let (ids, distances) = found.into_arrays();
            (0..count)
                .map(|nth| pairs(ids.row(nth).to_vec(), distances.row(nth).to_vec()))
                .collect()
        };
        assert_eq!(found, expected, "{:?}", self.collection);
    }
}

fn check<T: Element + Debug>(
    engine: &Engine,
    (metric, columns): (Metric, usize),
    value: fn(u8) -> T,
    (seed, steps): (u64, usize),
) {
    let (site, is_open) = (Site::in_memory(), seed % 2 == 1);
    let collection = match is_open {
        true => Collection::open(engine, &site.path)
            .columns(columns)
            .element::<T>()
            .metric(metric)
            .build(),
        false => Collection::new::<T>(engine, columns, metric),
    };
    let mut history = History {
        collection: collection.unwrap(),
        is_open,
        site,
        model: Model { metric, rows: Default::default(), next_id: 0 },
        random: seeded(seed),
        value,
        devices: BTreeSet::new(),
    };
    for step in 0..steps {
        history.compare_a_search();
        match history.random.random_range(0..20) {
            0..2 => history.restart(),
            2..8 => history.remove(),
            _ => history.insert(),
        }
        assert_eq!(history.collection.len(), history.model.rows.len());
        let id = history.ids(1)[0];
        assert_eq!(history.collection.contains(id), history.model.rows.contains_key(&id));
        if step % 10 == 9 {
            history.compare_contents();
        }
    }
    assert!(history.devices.contains(&engine.devices()[0].to_string()), "{:?}", history.devices);
}

#[test]
fn every_device_answers_as_the_model_does() {
    for engine in engines() {
        check(&engine, (Metric::Euclidean, 12), |value| f32::from(value) / 3.0, (1, 120));
    }
}

#[test]
fn every_metric_and_type_answers_as_the_model_does() {
    let engine = host();
    for (seed, &metric) in (2..).zip(Metric::ALL) {
        let columns = if metric == Metric::Haversine { 2 } else { 3 };
        check(&engine, (metric, columns), |value| value * 13, (seed, 80));
    }
    check(&engine, (Metric::Cosine, 20), |value| f16::from_f32(f32::from(value) / 7.0), (20, 80));
    check(&engine, (Metric::Dot, 5), |value| value as i8 - 3, (21, 80));
    check(&engine, (Metric::Euclidean, 4), |value| f64::from(value) / 10.0, (22, 300));
}

/// The squares of the two distances differ, and their roots are equal.
#[test]
fn rows_that_tie_only_after_the_root_go_by_id_wherever_they_lie() {
    let pair = array![[1.0, 2_f64.powi(-26)], [1.0, 0.0]];
    for apart in [None, Some(0), Some(1)] {
        let collection = Collection::new::<f64>(&host(), 2, Metric::Euclidean).unwrap();
        collection.add(&pair).unwrap();
        collection.add(&Array2::from_elem((1000, 2), 9.0)).unwrap();
        if let Some(id) = apart {
            let again = collection.get::<f64>(&[id]).unwrap();
            collection.upsert(NewRows::new(&again).ids(&[id])).unwrap();
        }
        let found = collection.search(&array![[0.0, 0.0]], 2).unwrap();
        assert_eq!(found.into_arrays(), (array![[0, 1]], array![[1.0, 1.0]]));
    }
}
