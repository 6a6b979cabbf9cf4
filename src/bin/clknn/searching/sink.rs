//! Where results go: to the files that were named, or else to stdout.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use clknn::NO_MATCH;
use clknn::formats::Content;
use clknn::ndarray::{Axis, aview1};

use super::args::SharedArgs;
use super::chunks::Found;
use crate::common::inputs::PointFile;
use crate::common::results::ResultFile;
use crate::common::staging::{Output, Staging};

pub struct Sink {
    offsets: Option<ResultFile>,
    indices: Option<ResultFile>,
    distances: Option<ResultFile>,
    /// The queries in each cloud, if they are a batch.
    cloud_size: Option<usize>,
    /// The length so far of the indices and the distances, if they are flat lists.
    flat_length: Option<usize>,
    /// What stands for each index, if the points are a saved collection.
    ids: Option<Arc<[usize]>>,
}

impl Sink {
    pub fn create(
        staging: &mut Staging,
        shared: &SharedArgs,
        offsets: Option<&Path>,
    ) -> Result<Self> {
        if offsets.is_none() && shared.indices.is_none() && shared.distances.is_none() {
            staging.reserve_stdout("the results");
        }
        let mut create = |path: Option<&Path>, content| {
            path.map(|path| ResultFile::create(staging, path, content)).transpose()
        };
        Ok(Self {
            offsets: create(offsets, Content::Offsets)?,
            indices: create(shared.indices.as_deref(), Content::Indices)?,
            distances: create(shared.distances.as_deref(), Content::Distances)?,
            cloud_size: None,
            flat_length: None,
            ids: None,
        })
    }

    /// With no `k`, the results are flat lists.
    pub fn begin(
        &mut self,
        points: &PointFile,
        queries: &PointFile,
        k: Option<usize>,
    ) -> Result<()> {
        self.ids = points.saved.as_ref().map(|saved| saved.ids.clone());
        let largest_id = self.ids.as_ref().and_then(|ids| ids.last().copied());
        self.cloud_size = queries.clouds.map(|_| queries.cloud_size());
        self.flat_length = k.is_none().then_some(0);
        for file in self.indices.iter_mut().chain(&mut self.distances) {
            match largest_id {
                None => file.check_room(points.cloud_size())?,
                Some(id) => file
                    .check_room((id + 1).min(isize::MAX as usize))
                    .with_context(|| format!("the collection has ids up to {id}"))?,
            }
            match k {
                Some(k) => file.write_header(&[queries.shape(), vec![k]].concat())?,
                None => file.set_length(0)?,
            }
        }
        if let Some(file) = &mut self.offsets {
            file.write_header(&[queries.rows() + 1])?;
            file.append_integers(aview1(&[0]).insert_axis(Axis(1)))?;
        }
        Ok(())
    }

    pub fn write(&mut self, first_query: usize, found: &Found) -> Result<()> {
        if self.offsets.is_none() && self.indices.is_none() && self.distances.is_none() {
            return Ok(self.print(first_query, found)?);
        }
        let (indices, distances) = match found {
            Found::Nearest(found) => (found.indices(), found.distances()),
            Found::Within(found) => {
                let before = self.flat_length.unwrap_or(0);
                self.flat_length = Some(before + found.indices().len());
                if let Some(file) = &mut self.offsets {
                    let ends = &aview1(&found.offsets()[1..]) + before;
                    file.append_integers(ends.view().insert_axis(Axis(1)))?;
                }
                let indices = aview1(found.indices()).insert_axis(Axis(1));
                (indices, aview1(found.distances()).insert_axis(Axis(1)))
            }
        };
        let ids = self.ids.is_some().then(|| indices.mapv(|index| self.id_of(index)));
        let indices = ids.as_ref().map_or(indices.view(), |ids| ids.view());
        self.indices.iter_mut().try_for_each(|file| file.append_integers(indices))?;
        self.distances.iter_mut().try_for_each(|file| file.append_distances(distances))
    }

    pub fn into_outputs(mut self) -> Result<impl Iterator<Item = Output>> {
        if let Some(length) = self.flat_length {
            let mut lists = self.indices.iter_mut().chain(&mut self.distances);
            lists.try_for_each(|file| file.set_length(length))?;
        }
        let files = [self.offsets, self.indices, self.distances];
        Ok(files.into_iter().flatten().map(ResultFile::into_output))
    }

    /// The filler of a short row stays as it is.
    fn id_of(&self, index: usize) -> usize {
        self.ids.as_ref().and_then(|ids| ids.get(index).copied()).unwrap_or(index)
    }

    /// Prints CSV with a line for each neighbour.
    fn print(&self, first_query: usize, found: &Found) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        if first_query == 0 {
            let cloud = if self.cloud_size.is_some() { "cloud," } else { "" };
            writeln!(out, "{cloud}query,rank,index,distance")?;
        }
        match found {
            Found::Nearest(found) => {
                let (indices, distances) = (found.indices(), found.distances());
                let rows = indices.rows().into_iter().zip(distances.rows());
                for (query, (indices, distances)) in (first_query..).zip(rows) {
                    self.print_query(&mut out, query, indices.iter().zip(distances))?;
                }
            }
            Found::Within(found) => {
                for (query, (indices, distances)) in (first_query..).zip(found.rows()) {
                    self.print_query(&mut out, query, indices.iter().zip(distances))?;
                }
            }
        }
        out.flush()
    }

    fn print_query<'a>(
        &self,
        out: &mut impl Write,
        query: usize,
        row: impl Iterator<Item = (&'a usize, &'a f64)>,
    ) -> io::Result<()> {
        let (mut integer, mut float) = (itoa::Buffer::new(), ryu::Buffer::new());
        let (cloud, query) =
            self.cloud_size.map_or((None, query), |size| (Some(query / size), query % size));
        let matches = row.take_while(|&(&index, _)| index != NO_MATCH);
        for (rank, (&index, &distance)) in matches.enumerate() {
            for value in cloud.into_iter().chain([query, rank, self.id_of(index)]) {
                out.write_all(integer.format(value).as_bytes())?;
                out.write_all(b",")?;
            }
            out.write_all(float.format(distance).as_bytes())?;
            out.write_all(b"\n")?;
        }
        Ok(())
    }
}
