//! A search whose options have been checked. It is what every layer below `api` is asked.

use super::clouds::Clouds;
use super::error::Result;
use super::harvest::Harvest;
use super::hook::Hook;
use super::listed::Listed;
use super::points::zeroed_vec;
use super::progress::Progress;
use super::route::Route;
use super::space::Space;

/// The queries themselves travel beside it, since they change form on the way to a device.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub space: Space,
    pub k: usize,
    /// Set for a radius search, whose k is 0. It takes the pairs.
    pub harvest: Option<&'a Harvest<'a>>,
    /// The greatest distance of a match, which may be infinite.
    pub radius: f64,
    /// Each query's own, where that is smaller. One that is NaN has no matches.
    pub radii: Option<&'a [f64]>,
    /// Those of a periodic box, if there is one. A column that does not wrap has an infinite one.
    pub box_lengths: &'a [f64],
    /// Whether a query leaves out the point that has its own index.
    pub skips_self: bool,
    /// Whether it leaves out those with lower indices too. Only a radius search does.
    pub takes_later: bool,
    /// Whether the queries are all the points, and what is allowed one way round is allowed the other.
    /// Only a radius search knows.
    pub is_mutual: bool,
    pub mask: Option<&'a [bool]>,
    /// In place of labels, the ascending rows that are allowed. The route makes a view, a list or a mask of
    /// them, so no strategy sees this.
    pub only: Option<&'a [u32]>,
    /// Set if those are a group of the points.
    pub group: Option<Group>,
    /// The rows that each query meets, unless it meets all. Only `exact` takes them, and only for the k nearest.
    pub listed: Option<Listed<'a>>,
    pub same_label: Option<Labels<'a>>,
    pub other_labels: Option<Labels<'a>>,
    /// In place of the mask and the labels, if the filters are on the device.
    pub addressed: AddressedFilters,
    pub post_hook: Option<&'a Hook>,
    pub point_clouds: &'a Clouds,
    pub query_clouds: &'a Clouds,
    pub indices: QueryIndices<'a>,
    pub progress: &'a dyn Progress,
    /// The route that a test has forced.
    pub route: Option<Route>,
    /// Whether it stands for many later searches, so that any aid which would speed them is due.
    pub prepares: bool,
    /// Set while the values of the points or the queries have not been checked. Whoever reads them must
    /// first call [`checked`](Self::checked), or else read them all and call it if one is suspect.
    pub unchecked: Option<&'a dyn Check>,
}

/// A check of rows that has been put off, so that a search need not read them twice.
pub(crate) trait Check: Sync {
    /// It runs once, and gives the error that it would have given at the door.
    fn complete(&self) -> Result<()>;
}

#[derive(Clone, Copy)]
pub(crate) struct Labels<'a> {
    pub points: &'a [u32],
    pub queries: &'a [u32],
}

/// One of so many sets of an index's rows, which never change and have no row in common.
#[derive(Clone, Copy)]
pub(crate) struct Group {
    pub number: usize,
    pub count: usize,
}

/// Filters that the host cannot read, by their addresses on the one device that searches. Only a
/// search of all its queries in a sole shard can have them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct AddressedFilters {
    /// A bit for each point.
    pub mask: Option<u64>,
    /// Those of the points, and those of the queries.
    pub labels: Option<(LabelRule, [u64; 2])>,
}

/// Which pairs some labels allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LabelRule {
    Same,
    Other,
}

/// The caller's index of each row of the queries at hand. They ascend.
#[derive(Clone, Copy)]
pub(crate) enum QueryIndices<'a> {
    From(usize),
    Listed(&'a [u32]),
}

impl<'a> Search<'a> {
    /// A search with no options. The clouds are those of the points and of the queries.
    pub fn plain(
        space: Space,
        k: usize,
        clouds: &'a [Clouds; 2],
        progress: &'a dyn Progress,
    ) -> Self {
        Self::among(space, k, clouds.each_ref(), progress)
    }

    /// The same for clouds that lie apart.
    #[inline]
    pub fn among(
        space: Space,
        k: usize,
        clouds: [&'a Clouds; 2],
        progress: &'a dyn Progress,
    ) -> Self {
        Self {
            space,
            k,
            radius: f64::INFINITY,
            radii: None,
            harvest: None,
            box_lengths: &[],
            skips_self: false,
            takes_later: false,
            is_mutual: false,
            mask: None,
            only: None,
            group: None,
            listed: None,
            same_label: None,
            other_labels: None,
            addressed: AddressedFilters::default(),
            post_hook: None,
            point_clouds: clouds[0],
            query_clouds: clouds[1],
            indices: QueryIndices::From(0),
            progress,
            route: None,
            prepares: false,
            unchecked: None,
        }
    }

    /// The same search, once its rows have passed their check.
    pub fn checked(self) -> Result<Self> {
        self.unchecked.map_or(Ok(()), Check::complete).map(|()| Self { unchecked: None, ..self })
    }

    /// The search for the queries from this row on.
    pub fn starting_at(self, row: usize) -> Self {
        let indices = match self.indices {
            QueryIndices::From(first) => QueryIndices::From(first + row),
            QueryIndices::Listed(list) => QueryIndices::Listed(&list[row..]),
        };
        Self { indices, ..self }
    }

    /// Does work that may fail and be done again. What it harvests counts only if it succeeds.
    pub fn tentatively<T>(self, work: impl FnOnce(Search<'_>) -> Result<T>) -> Result<T> {
        let Some(harvest) = self.harvest else { return work(self) };
        let own = harvest.child(harvest.points());
        let done = work(Search { harvest: Some(&own), ..self })?;
        own.join_parent().map(|()| done)
    }

    pub fn wraps(&self) -> bool {
        !self.box_lengths.is_empty()
    }

    pub fn has_filters(&self) -> bool {
        let has_mask = self.mask.is_some() || self.addressed.mask.is_some();
        has_mask || self.only.is_some() || self.scanned_labels().is_some()
    }

    /// The rows of `only` that pass the mask, as a mask of their own.
    pub fn mask_of_only(&self) -> Result<Option<Vec<bool>>> {
        let Some(rows) = self.only else { return Ok(None) };
        let mut mask = zeroed_vec(self.point_clouds.total_rows())?;
        for row in rows.iter().map(|&row| row as usize) {
            mask[row] = self.mask.is_none_or(|given| given[row]);
        }
        Ok(Some(mask))
    }

    /// How many of the nearest points a scan has to cover. It cannot tell a query's own point.
    pub fn scanned_k(&self) -> usize {
        self.k + usize::from(self.skips_self)
    }

    /// The matches of a query, as the estimates take them.
    pub fn planned_k(&self) -> usize {
        self.harvest.map_or(self.scanned_k(), Harvest::usual_matches)
    }

    /// The labels that a scan compares.
    pub fn first_labels(&self) -> Option<Labels<'a>> {
        self.same_label.or(self.other_labels)
    }

    #[inline]
    pub fn radius_of(&self, row: usize) -> f64 {
        match self.radii.map(|radii| radii[self.query_index(row)]) {
            Some(own) if own < self.radius || own.is_nan() => own,
            _ => self.radius,
        }
    }

    /// The radius for a query's cutoff. The nearest are found within the greatest, and cut afterwards.
    pub fn scanned_radius(&self, row: usize) -> f64 {
        match self.harvest.map_or(self.radius, |_| self.radius_of(row)) {
            hidden if hidden.is_nan() => 0.0,
            radius => radius,
        }
    }

    /// A scan compares one label of each pair. If there are two, finishing compares the other.
    pub fn scanned_labels(&self) -> Option<LabelRule> {
        let same = self.same_label.map(|_| LabelRule::Same);
        let addressed = self.addressed.labels.map(|(rule, _)| rule);
        same.or(self.other_labels.map(|_| LabelRule::Other)).or(addressed)
    }

    #[inline]
    pub fn query_index(&self, row: usize) -> usize {
        match self.indices {
            QueryIndices::From(first) => first + row,
            QueryIndices::Listed(list) => list[row] as usize,
        }
    }

    pub fn indices_of(&self, rows: &[u32]) -> Vec<u32> {
        rows.iter().map(|&row| self.query_index(row as usize) as u32).collect()
    }

    /// The lowest index of a point that any of these queries may have.
    pub fn least_point(&self, rows: &[u32]) -> usize {
        let after = rows.iter().map(|&row| self.query_index(row as usize) + 1);
        if self.takes_later { after.min().unwrap_or(0) } else { 0 }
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

    /// Whether a point of the query's cloud may be among its results, as in `search.cl`.
    #[inline]
    pub fn admits(&self, row: usize, point: usize) -> bool {
        let query = self.query_index(row);
        let are_equal = |labels: Labels<'_>| labels.points[point] == labels.queries[query];
        !(self.skips_self && point == query || self.takes_later && point <= query)
            && self.mask.is_none_or(|mask| mask[point])
            && self.same_label.is_none_or(are_equal)
            && !self.other_labels.is_some_and(are_equal)
    }
}
