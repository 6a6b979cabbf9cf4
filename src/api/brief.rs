//! The door for calls that are so small that the usual one would take most of their time. It knows no
//! option but a radius, and words no error: whatever it cannot vouch for goes to the usual one.

use super::engine::Engine;
use super::index::Index;
use super::input::Input;
use super::neighbours::Neighbours;
use super::options::check_radius;
use crate::compute::OpenDevice;
use crate::index::Rows;
use crate::model::{
    Element, Error, Metric, Points, Result, ResultRows, Role, RowForm, Search, Space,
};
use crate::plan::{HostPlan, TreePlan};
use crate::search::{nearest_if_brief, nearest_in_tree};
use crate::system::in_standard_mode;

impl Index {
    /// Finds the nearest points of one query, as many as the slices are long, and writes them there.
    ///
    /// The answer is that of [`search`](Self::search). Once the host has a tree of the points, which
    /// [`prepare`](Self::prepare) builds for coordinates in few dimensions, a call for up to 1024 points
    /// allocates nothing and stays on its thread. Otherwise it is a whole search.
    ///
    /// ```
    /// let engine = clknn::Engine::new("host".parse()?)?;
    /// let index = engine.index(&[[0.0, 0.0], [1.0, 0.0], [0.0, 3.0]]).build()?;
    /// let (mut indices, mut distances) = ([0; 2], [0.0; 2]);
    /// index.search_into(&[2.0, 0.0], &mut indices, &mut distances)?;
    /// assert_eq!((indices, distances), ([1, 0], [1.0, 2.0]));
    /// # Ok::<(), clknn::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the slices differ in length, and as [`Query::nearest`](crate::Query::nearest).
    pub fn search_into<T: Element>(
        &self,
        query: &[T],
        indices: &mut [usize],
        distances: &mut [f64],
    ) -> Result<()> {
        let (k, room) = (indices.len(), distances.len());
        if k != room {
            return Err(Error::invalid(format!(
                "there is room for {k} indices and for {room} distances"
            )));
        }
        if self.search_in_tree(query, f64::INFINITY, indices, distances).is_none() {
            let found = self.search(Points::from_slice(query, query.len())?, k)?;
            indices.iter_mut().zip(&found.indices).for_each(|(to, &index)| *to = index);
            distances.iter_mut().zip(&found.distances).for_each(|(to, &distance)| *to = distance);
        }
        Ok(())
    }

    /// The part of [`search_into`](Self::search_into) that needs a tree, with a radius. It gives the pairs
    /// that were scored. This is for the bindings, and may change in any release.
    #[doc(hidden)]
    pub fn search_in_tree<T: Element>(
        &self,
        query: &[T],
        radius: f64,
        indices: &mut [usize],
        distances: &mut [f64],
    ) -> Option<u64> {
        let (corpus, clouds, k) = (&*self.corpus, &**self.clouds(), indices.len());
        let applies = query.len() == self.columns()
            && distances.len() == k
            && (1..=HostPlan::MOST_K_ALONE.min(self.rows())).contains(&k)
            && corpus.space.metric.definition().form == RowForm::Coordinates
            && !clouds.is_batch
            && self.is_checked();
        let mut room = [0.0; TreePlan::MOST_DIMENSIONS];
        let values = room.get_mut(..query.len()).filter(|_| applies)?;
        in_standard_mode(|| {
            values.iter_mut().zip(query).for_each(|(to, value)| *to = value.widened());
            let is_outside =
                self.admission.periodic_box.iter().any(|own| own.objection(values).is_some());
            if is_outside || !values.iter().all(|value| value.is_finite()) {
                return None;
            }
            let search = Search {
                radius: check_radius(radius, corpus.space.metric).ok()?,
                mask: self.are_valid(),
                box_lengths: &corpus.blueprint.box_lengths,
                ..Search::among(corpus.space, k, [clouds; 2], &())
            };
            nearest_in_tree(corpus, values, search, ResultRows::single(indices, distances))
        })
    }
}

impl Engine {
    /// The one search of some points, if it takes the host less time than reaching a device would.
    /// This is for the bindings, and may change in any release.
    #[doc(hidden)]
    pub fn search_if_brief(
        &self,
        [points, queries]: [Input<'_>; 2],
        metric: Metric,
        (k, radius): (usize, f64),
    ) -> Option<Neighbours> {
        let is_host = || matches!(self.devices.opened(), Ok([OpenDevice::Host]));
        if metric.definition().form != RowForm::Coordinates || !(self.has_standby() || is_host()) {
            return None;
        }
        let points = points.check(self, metric, Role::Points).ok()?;
        let queries = queries.check(self, metric, Role::Queries).ok()?;
        let (Rows::Host(own), Rows::Host(others)) = (&points.rows, &queries.rows) else {
            return None;
        };
        let (own, others, clouds) =
            (own.points(), others.points(), [&points.clouds, &queries.clouds]);
        let applies = !(points.is_uploaded || queries.is_uploaded)
            && own.columns() == others.columns()
            && clouds[0].count() == clouds[1].count()
            && clouds.iter().all(|own| own.has_none_empty())
            && (1..=own.rows()).contains(&k);
        if !applies {
            return None;
        }
        in_standard_mode(|| {
            let space = Space { metric, columns: own.columns() };
            let radius = check_radius(radius, metric).ok()?;
            let search = Search { radius, ..Search::among(space, k, clouds, &()) };
            let (results, report) = nearest_if_brief(own, others, search)?;
            Some(Neighbours::new(results, report, clouds[0].equal_size))
        })
    }
}
