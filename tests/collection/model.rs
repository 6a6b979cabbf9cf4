//! A collection in its plainest form: a map, and a sort of every distance.

use std::collections::BTreeMap;

use clknn::Metric;

use crate::distance::{distance, on_sphere};

pub struct Model {
    pub metric: Metric,
    /// The label and the values of each id.
    pub rows: BTreeMap<usize, (i64, Vec<f64>)>,
    pub next_id: usize,
}

impl Model {
    pub fn put(&mut self, id: usize, label: Option<i64>, values: Vec<f64>) {
        let label = label.or(self.rows.get(&id).map(|row| row.0)).unwrap_or(0);
        self.rows.insert(id, (label, values));
        self.next_id = self.next_id.max(id + 1);
    }

    /// The ids and the distances of all rows that `allows`, in the contract's order.
    pub fn ranking(&self, query: &[f64], allows: impl Fn(usize, i64) -> bool) -> Vec<(usize, f64)> {
        let measure = |row: &[f64]| match self.metric {
            Metric::Haversine => distance(self.metric, &on_sphere(row), &on_sphere(query)),
            _ => distance(self.metric, row, query),
        };
        let allowed = self.rows.iter().filter(|&(&id, &(label, _))| allows(id, label));
        let mut all = Vec::from_iter(allowed.map(|(&id, (_, row))| (id, measure(row))));
        all.sort_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
        all
    }
}
