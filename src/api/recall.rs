//! Scores another search's answer against the exact one.

use ndarray::ArrayView2;

use super::checked::Wanted;
use super::query::Query;
use crate::host::{Measurer, Pair};
use crate::model::{Error, NO_MATCH, Result};
use crate::search::Delivery;
use crate::system::parallel;

/// The values that one more thread should have to read.
const VALUES_PER_THREAD: usize = 1 << 18;

impl Query<'_> {
    /// Counts the distinct points in each query's row of `found` that are no farther than its true
    /// k-th neighbour, where k is the row's length. An index past the last point is a miss. It also
    /// gives the number of the true neighbours, of which filters may leave fewer than k.
    ///
    /// This is for the Python package and the program, and may change in any release.
    #[doc(hidden)]
    pub fn count_hits(self, found: ArrayView2<'_, usize>) -> Result<[usize; 2]> {
        let index = self.options.index;
        if index.clouds().is_batch {
            return Err(Error::invalid("recall needs 2-D points and queries, not batches"));
        }
        let k = found.ncols().min(index.rows());
        self.options.run(Wanted::Nearest(k), |checked| {
            let (mut points, mut queries) =
                (checked.corpus.points(0..index.rows())?, checked.queries.clone());
            super::check_length(found.nrows(), "rows of found indices", queries.rows(), "queries")?;
            let (truth, search) =
                (checked.nearest(Delivery::WithQueries)?.into_host()?, checked.search());
            let (points, queries) =
                (points.move_to_host()?.points(), queries.move_to_host()?.points());
            let shares = parallel::split(queries.rows(), k * queries.columns(), VALUES_PER_THREAD);
            let hits = parallel::map(shares, |share| {
                // It has the search's own arithmetic, so a tie is an exact equality.
                let (mut measurer, mut hits) =
                    (Measurer::new(index.metric(), points, queries).in_box(search.box_lengths), 0);
                for query in share {
                    let is_allowed =
                        |&point: &usize| point < points.rows() && search.admits(query, point);
                    let own = found.row(query).into_iter().copied().filter(is_allowed);
                    let mut pairs =
                        Vec::from_iter(own.map(|point| Pair { query, point, note: () }));
                    pairs.sort_unstable_by_key(|pair| pair.point);
                    pairs.dedup_by_key(|pair| pair.point);
                    let last = truth.distances[[query, k - 1]].min(search.radius_of(query));
                    measurer.each(&pairs, |_, distance| hits += usize::from(distance <= last));
                }
                hits
            });
            Ok([
                hits.iter().sum(),
                truth.indices.iter().filter(|&&index| index != NO_MATCH).count(),
            ])
        })
    }
}
