//! The searches of a query that ask for a radius.

use super::checked::Wanted;
use super::clusters::Clusters;
use super::counts::Counts;
use super::matches::Matches;
use super::pairs::Pairs;
use super::query::Query;
use crate::model::{Consumer, Error, Result, Search, count_from_cloud};
use crate::search::{count, count_in_bins, list};

impl Query<'_> {
    /// Finds all points at this distance or less, in the metric's own unit. A smaller
    /// [`max_distance`](Self::max_distance) applies too.
    ///
    /// # Errors
    /// As [`nearest`](Self::nearest), and [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the
    /// result takes more than the engine's memory limit, or with none, half of the host's memory.
    pub fn within(self, radius: f64) -> Result<Matches> {
        let cloud_size = self.options.index.clouds().equal_size;
        let (mut lists, report) = self.options.run(Wanted::Within(radius), |checked| {
            checked
                .within(|corpus, queries, search| list(corpus, queries, search, Consumer::Matches))
        })?;
        if let Some(size) = cloud_size {
            for row in lists.offsets.windows(2) {
                count_from_cloud(&mut lists.indices[row[0]..row[1]], size);
            }
        }
        Ok(Matches(lists, report))
    }

    /// Counts the points that [`within`](Self::within) would find, however many they are.
    ///
    /// # Errors
    /// As [`nearest`](Self::nearest).
    pub fn count(self, radius: f64) -> Result<Counts> {
        self.options.run(Wanted::Within(radius), |checked| {
            checked
                .within(|corpus, queries, search| count(corpus, queries, search, u32::MAX))
                .map(Counts::new)
        })
    }

    /// For each of some radii, the sum over all the queries of what [`count`](Self::count) would give.
    ///
    /// # Errors
    /// As [`nearest`](Self::nearest), and if there is no radius or the radii descend.
    pub fn pair_counts(self, radii: &[f64]) -> Result<Counts> {
        let radii = radii
            .iter()
            .map(|&radius| self.options.check_radius(radius))
            .collect::<Result<Vec<_>>>()?;
        if let Some(at) = radii.windows(2).position(|pair| pair[0] > pair[1]) {
            let (from, to) = (radii[at], radii[at + 1]);
            return Err(Error::invalid(format!(
                "the radii descend from {from} to {to} at position {}",
                at + 1
            )));
        }
        let &last =
            radii.last().ok_or_else(|| Error::invalid("there are no radii; give one or more"))?;
        self.options.run(Wanted::Within(last), |checked| {
            checked
                .within(|corpus, queries, search| count_in_bins(corpus, queries, search, &radii))
                .map(Counts::new)
        })
    }

    /// Finds each pair of the index's points within this distance once. A mask applies to both
    /// points of a pair, and the other options as if the lower index were the query.
    ///
    /// # Errors
    /// As [`within`](Self::within), and if the search did not start with
    /// [`Index::query_self`](crate::Index::query_self).
    pub fn pairs(self, radius: f64) -> Result<Pairs> {
        self.list_pairs(radius, false)
    }

    /// Like [`pairs`](Self::pairs), with each pair's distance.
    ///
    /// # Errors
    /// As [`pairs`](Self::pairs).
    pub fn pairs_with_distances(self, radius: f64) -> Result<Pairs> {
        self.list_pairs(radius, true)
    }

    fn list_pairs(self, radius: f64, has_distances: bool) -> Result<Pairs> {
        let consumer = Consumer::Pairs { has_distances };
        let listed = self.options.run(Wanted::Pairs(radius), |checked| {
            checked.within(|corpus, points, search| {
                list(corpus, points, Search { takes_later: true, ..search }, consumer)
            })
        });
        listed.map(Pairs::new)
    }

    /// Groups the index's points by density, as DBSCAN does.
    ///
    /// A *core* has `min_points` within the radius, counting itself. Cores that are a
    /// [pair](Self::pairs) share a cluster. Any other point joins its nearest core within the radius,
    /// the lower row in a tie, or is in no cluster. With `min_points` = 1 every point is a core, which
    /// gives groups of duplicates, or friends of friends. The memory does not grow with the pairs.
    ///
    /// # Errors
    /// As [`nearest`](Self::nearest), if `min_points` is 0, and unless the queries are all of
    /// [`Index::query_self`](crate::Index::query_self).
    pub fn clusters(self, radius: f64, min_points: usize) -> Result<Clusters> {
        self.options
            .run(Wanted::Pairs(radius), |checked| checked.clusters(min_points))
            .map(Clusters::new)
    }
}
