//! Where results go: to the files that were named, or else to stdout.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clknn::formats::{Content, room_for};
use clknn::ndarray::{ArrayView2, Axis, aview1};

use super::args::SharedArgs;
use super::chunks::{Found, Kind};
use super::printing::print;
use super::row_names::RowNames;
use super::truth::TruthFile;
use crate::common::inputs::PointFile;
use crate::common::options::WrongUsage;
use crate::common::results::ResultFile;
use crate::common::staging::{Output, Staging};

pub struct Sink {
    /// The offsets, or the counts.
    per_query: Option<ResultFile>,
    indices: Option<ResultFile>,
    distances: Option<ResultFile>,
    truth: Option<TruthFile>,
    is_printed: bool,
    /// The queries in each cloud, if they are a batch.
    cloud_size: Option<usize>,
    /// The length so far of the indices and the distances, if only the search can tell it.
    length: Option<usize>,
    are_pairs: bool,
    /// What stands for each index, if the points are a saved collection.
    ids: Option<Arc<Vec<usize>>>,
    pub names: RowNames,
}

fn as_column<T>(list: &[T]) -> ArrayView2<'_, T> {
    aview1(list).insert_axis(Axis(1))
}

impl Sink {
    pub fn create(
        staging: &mut Staging,
        shared: &SharedArgs,
        per_query: Option<&Path>,
        truth: Option<TruthFile>,
    ) -> Result<Self> {
        let has_lists = shared.indices.is_some() || shared.distances_file().is_some();
        let is_printed = !has_lists && per_query.is_none() && truth.is_none();
        ensure!(
            is_printed || shared.id_column.is_empty(),
            WrongUsage(
                "--id-column is for the lines on stdout; files of results hold row numbers".into()
            )
        );
        if is_printed {
            staging.reserve_stdout("the results");
        }
        let mut create = |path: Option<&Path>, content| {
            path.map(|path| ResultFile::create(staging, path, content)).transpose()
        };
        Ok(Self {
            per_query: create(per_query, Content::Offsets)?,
            indices: create(shared.indices.as_deref(), Content::Indices)?,
            distances: create(shared.distances_file(), Content::Distances)?,
            truth,
            is_printed,
            cloud_size: None,
            length: None,
            are_pairs: false,
            ids: None,
            names: RowNames::default(),
        })
    }

    pub fn begin(&mut self, points: &PointFile, queries: &PointFile, kind: Kind) -> Result<()> {
        self.cloud_size = queries.clouds.map(|_| queries.cloud_size());
        self.truth.iter_mut().try_for_each(|file| file.begin(points, queries))?;
        self.ids = points.saved.as_ref().map(|saved| saved.ids.clone());
        self.are_pairs = matches!(kind, Kind::Pairs { .. });
        let counts_through = self.are_pairs || matches!(kind, Kind::Clusters(_));
        for file in self.indices.iter_mut().chain(&mut self.distances) {
            match self.ids.as_ref().and_then(|ids| ids.last()) {
                Some(id) => file
                    .check_room((id + 1).min(isize::MAX as usize))
                    .with_context(|| format!("the collection has ids up to {id}"))?,
                None if counts_through => file.check_room(points.rows())?,
                None => file.check_room(points.cloud_size())?,
            }
            match kind {
                Kind::Nearest(k) => file.write_header(&[queries.shape(), vec![k]].concat())?,
                Kind::Clusters(_) => file.write_header(&queries.shape())?,
                Kind::Matches | Kind::Counts | Kind::Pairs { .. } => {}
            }
        }
        self.length = (self.are_pairs || kind == Kind::Matches).then_some(0);
        self.set_shapes()?;
        match &mut self.per_query {
            Some(file) if kind == Kind::Counts => file.write_header(&queries.shape()),
            Some(file) => {
                file.write_header(&[queries.rows() + 1])?;
                file.append_integers(as_column(&[0]))
            }
            None => Ok(()),
        }
    }

    pub fn write(&mut self, first_query: usize, found: &Found) -> Result<()> {
        // The filler of a short row stays as it is.
        let ids = self.ids.as_deref().map_or(&[][..], Vec::as_slice);
        let id_of = |index: usize| ids.get(index).copied().unwrap_or(index);
        if self.is_printed {
            return Ok(print(first_query, found, self.cloud_size, &id_of, &self.names)?);
        }
        let before = self.length.unwrap_or(0);
        self.length = found.listed().map(|more| before + more);
        let mut per_query = |numbers: &[usize]| {
            self.per_query.iter_mut().try_for_each(|file| file.append_integers(as_column(numbers)))
        };
        let (indices, distances) = match found {
            Found::Nearest(found) => (found.indices(), found.distances()),
            Found::Counts(found) => return per_query(found.counts()),
            Found::Pairs(found, _) => (found.indices(), as_column(found.distances())),
            Found::Clusters(found) => (as_column(found.labels()), as_column(&[])),
            Found::Matches(found) => {
                let mut ends = room_for(&[found.offsets().len()])?;
                ends.extend(found.offsets()[1..].iter().map(|end| before + end));
                per_query(&ends)?;
                (as_column(found.indices()), as_column(found.distances()))
            }
        };
        self.truth.iter_mut().for_each(|file| file.append(indices, distances));
        let mut as_ids = Vec::new();
        let indices = if ids.is_empty() {
            indices.view()
        } else {
            as_ids.try_reserve_exact(indices.len()).context("no room for the ids")?;
            as_ids.extend(indices.iter().map(|&index| id_of(index)));
            ArrayView2::from_shape(indices.dim(), &as_ids)?
        };
        self.indices.iter_mut().try_for_each(|file| file.append_integers(indices))?;
        self.distances.iter_mut().try_for_each(|file| file.append_distances(distances))
    }

    fn set_shapes(&mut self) -> Result<()> {
        let Some(length) = self.length else { return Ok(()) };
        let shape = &[length, 2][..1 + usize::from(self.are_pairs)];
        self.indices.iter_mut().try_for_each(|file| file.set_shape(shape))?;
        self.distances.iter_mut().try_for_each(|file| file.set_shape(&[length]))
    }

    pub fn into_outputs(mut self) -> Result<impl Iterator<Item = Output>> {
        self.set_shapes()?;
        let truth = self.truth.map(TruthFile::into_output).transpose()?;
        let files = [self.per_query, self.indices, self.distances];
        Ok(files.into_iter().flatten().map(ResultFile::into_output).chain(truth))
    }
}
