//! The size of a search, from which each strategy estimates its time.

use super::rates::Rates;
use crate::model::{Clouds, ElementType, Norm, Search, Space};

/// A search of one shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Load {
    pub space: Space,
    /// The type of the points.
    pub element: ElementType,
    pub clouds: usize,
    /// The points of a usual cloud, and of the largest.
    pub cloud_points: usize,
    pub most_points: usize,
    /// Those of all the clouds together.
    pub queries: usize,
    /// It counts a query's own point, where that is to be left out. In a radius search it is a guess.
    pub k: usize,
    /// Whether it is a radius search, and whether it is in a periodic box.
    pub is_within: bool,
    pub wraps: bool,
    /// Whether the queries are the points themselves.
    pub is_graph: bool,
    /// Whether they are also one cloud, in which each row of a pair is a candidate of the other alike.
    pub is_mutual: bool,
}

impl Load {
    /// What a kept index is built for, since it cannot know its searches.
    pub fn expected(space: Space, element: ElementType, clouds: &Clouds) -> Self {
        let cloud_points = clouds.mean_size().max(1);
        let queries = clouds.count() * cloud_points.min(10_000);
        let (most_points, k) = (clouds.largest(), cloud_points.min(16));
        let (clouds, is_graph, is_mutual) = (clouds.count(), clouds.is_batch, false);
        let (is_within, wraps) = (false, false);
        Self {
            space,
            element,
            clouds,
            cloud_points,
            most_points,
            queries,
            k,
            is_within,
            wraps,
            is_graph,
            is_mutual,
        }
    }

    /// That of so many of a search's queries, in all the points.
    pub fn of(search: &Search<'_>, element: ElementType, queries: usize) -> Self {
        let clouds = search.point_clouds;
        // Among uneven clouds, the large ones take the time.
        let cloud_points = clouds.size_met_by(search.query_clouds).max(1);
        Self {
            space: search.space,
            element,
            clouds: clouds.total_rows().div_ceil(cloud_points).min(clouds.count()),
            cloud_points,
            most_points: clouds.largest(),
            queries: queries.max(1),
            k: search.planned_k().min(clouds.largest()),
            is_within: search.harvest.is_some(),
            wraps: search.wraps(),
            is_graph: false,
            is_mutual: false,
        }
    }

    /// The same, where the queries are the points themselves.
    pub fn as_graph(self, search: &Search<'_>) -> Self {
        // `dot` places queries unlike points, and bounds a pair for the query alone.
        let is_mutual = search.point_clouds.count() == 1
            && !search.has_filters()
            && !self.is_within
            && search.space.norm() != Norm::Product;
        Self { is_graph: true, is_mutual, ..self }
    }

    pub fn pairs(&self) -> f64 {
        self.queries as f64 * self.cloud_points as f64
    }

    pub fn points(&self) -> f64 {
        self.clouds as f64 * self.cloud_points as f64
    }

    pub fn cloud_queries(&self) -> usize {
        self.queries.div_ceil(self.clouds).max(1)
    }

    pub fn row_bytes(&self) -> f64 {
        (self.space.columns * self.element.bytes()) as f64
    }

    /// The seconds that f64 takes for so many pairs, if so many of them share each load of a row.
    pub fn measuring(&self, rates: &Rates, pairs: f64, sharing: f64) -> f64 {
        let columns = self.space.columns as f64;
        // A lone pair's point is read four columns at a time even where its row is not aligned.
        let loads = match self.space.columns {
            aligned if aligned.is_multiple_of(4) => columns / 4.0,
            64.. if sharing == 1.0 => columns / 2.2,
            _ => columns,
        };
        // Bits are counted in integers, 32 at a time.
        let products = if self.space.is_on_bits() { columns / 4.0 } else { columns + 24.0 };
        pairs * (products / rates.f64_products).max(loads / sharing / rates.gathers)
    }

    /// The seconds that ordering so many entries for each query takes.
    pub fn sorting(&self, rates: &Rates, entries: f64) -> f64 {
        self.queries as f64 * entries * (2.0 * entries.max(2.0).log2()).min(16.0) / rates.gathers
    }
}
