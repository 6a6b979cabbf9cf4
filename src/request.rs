//! What a search asks for, beside its queries and k.

use crate::Hook;
use crate::clouds::Clouds;
use crate::space::Space;

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub space: Space,
    /// The greatest distance of a match, which may be infinite.
    pub radius: f64,
    /// Whether a query leaves out the point that has its own index.
    pub skips_self: bool,
    pub mask: Option<&'a [bool]>,
    pub labels: Option<Labels<'a>>,
    pub post_hook: Option<&'a Hook>,
    pub point_clouds: &'a Clouds,
    pub query_clouds: &'a Clouds,
    pub indices: QueryIndices<'a>,
}

#[derive(Clone, Copy)]
pub(crate) struct Labels<'a> {
    pub points: &'a [u32],
    pub queries: &'a [u32],
    pub wants_same: bool,
}

/// The caller's index of each row of the queries at hand. They ascend.
#[derive(Clone, Copy)]
pub(crate) enum QueryIndices<'a> {
    From(usize),
    Listed(&'a [u32]),
}

impl<'a> Request<'a> {
    /// A search in which every pair counts.
    pub fn plain(space: Space, point_clouds: &'a Clouds, query_clouds: &'a Clouds) -> Self {
        Self {
            space,
            radius: f64::INFINITY,
            skips_self: false,
            mask: None,
            labels: None,
            post_hook: None,
            point_clouds,
            query_clouds,
            indices: QueryIndices::From(0),
        }
    }

    /// The request for the queries from this row on.
    pub fn starting_at(self, row: usize) -> Self {
        let indices = match self.indices {
            QueryIndices::From(first) => QueryIndices::From(first + row),
            QueryIndices::Listed(list) => QueryIndices::Listed(&list[row..]),
        };
        Self { indices, ..self }
    }

    pub fn has_filters(&self) -> bool {
        self.mask.is_some() || self.labels.is_some()
    }

    pub fn query_index(&self, row: usize) -> usize {
        match self.indices {
            QueryIndices::From(first) => first + row,
            QueryIndices::Listed(list) => list[row] as usize,
        }
    }

    pub fn cloud_of(&self, row: usize) -> usize {
        self.query_clouds.holding(self.query_index(row))
    }

    /// The first row of each cloud among `count` queries, and then `count`.
    pub fn query_starts(&self, count: usize) -> Vec<u32> {
        match self.indices {
            QueryIndices::From(first) => self.query_clouds.starts_within(first..first + count),
            QueryIndices::Listed(list) => {
                let start = |&offset: &usize| {
                    list[..count].partition_point(|&index| (index as usize) < offset) as u32
                };
                self.query_clouds.offsets().iter().map(start).collect()
            }
        }
    }

    /// Whether a point of the query's cloud may be among its results, as in `terms.cl`.
    pub fn admits(&self, row: usize, point: usize) -> bool {
        let query = self.query_index(row);
        !(self.skips_self && point == query)
            && self.mask.is_none_or(|mask| mask[point])
            && self.labels.is_none_or(|labels| {
                (labels.points[point] == labels.queries[query]) == labels.wants_same
            })
    }
}
