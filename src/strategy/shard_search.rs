//! A search as it applies to one shard, with its queries on the device.

use std::sync::{Arc, Mutex};

use crate::compute::{Buffer, Run};
use crate::host::Axes;
use crate::index::{Basis, Cells, Packed, Shard, ShardPoints};
use crate::kernels::{DeviceImages, DeviceRows, Measured, encode_search};
use crate::model::{Listed, Packing, Result, Search, Space};
use crate::plan::{CellPlan, Experiences, Load, PrefixPlan};

#[derive(Clone)]
pub(crate) struct ShardSearch<'a> {
    /// Its k is at most the shard's number of points.
    pub search: Search<'a>,
    pub shard: &'a Shard,
    pub queries: DeviceRows<'a>,
    /// Set if the points are images of atoms, whose pairs go to a neighbour list.
    pub images: Option<&'a DeviceImages>,
    /// Set if a screen is to go by them, with what it should expect.
    pub(super) cells: Option<(Arc<Cells>, CellPlan)>,
    /// Likewise if it is to score a prefix.
    pub(super) prefix: Option<(&'a Axes, PrefixPlan)>,
    /// The first row of each cloud's queries, and then their number.
    pub(super) query_starts: Vec<u32>,
    /// Of a query and a point of its cloud.
    pub(super) pairs: u64,
    /// The search as `search.cl` reads it.
    pub(super) encoded: Vec<u32>,
}

impl<'a> ShardSearch<'a> {
    pub fn new(search: Search<'a>, shard: &'a Shard, queries: DeviceRows<'a>) -> Self {
        let (points, query_starts) = (&shard.points, search.query_starts(queries.count));
        let (range, frame) = (points.range.clone(), points.design.frame.as_ref());
        let encoded = encode_search(&search, range, &points.clouds, &query_starts, frame);
        let pairs = |(cloud, own): (usize, &[u32])| {
            u64::from(own[1] - own[0]) * points.clouds.size(cloud) as u64
        };
        let pairs: u64 = query_starts.windows(2).enumerate().map(pairs).sum();
        Self {
            search,
            shard,
            queries,
            images: None,
            cells: None,
            prefix: None,
            query_starts,
            pairs,
            encoded,
        }
    }

    pub fn points(&self) -> &'a ShardPoints {
        &self.shard.points
    }

    pub fn by_prefix(&self, axes: &'a Axes, plan: PrefixPlan) -> Self {
        Self { prefix: Some((axes, plan)), ..self.clone() }
    }

    pub fn by_cells(&self, cells: Arc<Cells>, plan: CellPlan) -> Self {
        Self { cells: Some((cells, plan)), ..self.clone() }
    }

    /// The space in which a screen scores the pairs.
    pub fn scanned_space(&self) -> Space {
        self.prefix.map_or(self.search.space, |(_, plan)| Space::euclidean(plan.width))
    }

    /// The copy for a packing of that space.
    pub fn packed(&self, run: &mut Run<'_>, packing: Packing) -> Result<Arc<Packed>> {
        let basis = match (&self.cells, self.prefix) {
            (Some((cells, _)), _) => Basis::Cells(cells),
            (None, Some((axes, _))) => Basis::Prefix(axes),
            (None, None) => Basis::Plain,
        };
        let prefix_of = self.prefix.map(|_| self.search.space);
        self.shard.packed(run, Packing { prefix_of, ..packing }, basis)
    }

    pub(super) fn experiences(&self) -> &Mutex<Experiences> {
        self.shard.experiences(self.cells.is_some(), self.search.has_filters())
    }

    /// How many of the points a query of this cloud meets.
    pub(super) fn points_met(&self, cloud: usize) -> usize {
        self.search.listed.map_or_else(|| self.points().clouds.size(cloud), Listed::width)
    }

    /// The size of the search for so many of its queries.
    pub fn load(&self, queries: usize) -> Load {
        let (points, clouds) = (self.points(), &self.points().clouds);
        // Among uneven clouds, the large ones take the time.
        let cloud_points = match self.pairs {
            0 => points.count() / clouds.occupied,
            pairs => pairs.div_ceil(self.queries.count as u64) as usize,
        };
        let load = Load {
            space: self.search.space,
            element: points.element(),
            clouds: points.count().div_ceil(cloud_points).min(clouds.occupied),
            cloud_points,
            most_points: clouds.largest,
            queries,
            k: self.search.planned_k(),
            is_within: self.search.harvest.is_some(),
            wraps: self.search.wraps(),
            is_graph: false,
            is_mutual: false,
        };
        let load = if load.is_within { Load { k: load.k.min(cloud_points), ..load } } else { load };
        if !self.is_graph() {
            return load;
        }
        // Leaving out duplicates is a filter too.
        let has_heaps = self.shard.duplicates_for(load.k).is_some();
        let graph = load.as_graph(&self.search);
        Load { is_mutual: graph.is_mutual && !has_heaps, ..graph }
    }

    /// Whether the queries are the shard's own points.
    pub(super) fn is_graph(&self) -> bool {
        let points = self.points();
        std::ptr::eq(self.queries.buffer, &*points.buffer)
            && self.query_starts == points.clouds.starts
    }

    /// Whether each point and each query is in some pair.
    pub(super) fn meets_all_rows(&self) -> bool {
        let rises = |starts: &[u32]| starts.is_sorted_by(|a, b| a < b);
        rises(&self.query_starts) && rises(&self.points().clouds.starts)
    }

    pub(super) fn measured(&self) -> Measured {
        let (space, elements) =
            (self.search.space, [self.points().element(), self.queries.element]);
        Measured { space, elements, wraps: self.search.wraps(), are_images: self.images.is_some() }
    }

    /// The buffers of the images and of their lattices. Any stand in for those that are not read.
    pub(super) fn image_buffers(&self) -> [&Buffer; 2] {
        self.images.map_or([self.queries.buffer; 2], |own| [&own.images, &own.lattices])
    }

    pub(super) fn stage_of_all_pairs(&self) -> &'static str {
        if self.search.post_hook.is_some() { "post hook" } else { "exact" }
    }

    pub(super) fn encoded_bytes(&self) -> usize {
        size_of_val(&self.encoded[..])
    }
}
