//! Ground truth, as the two usual benchmarks of approximate searches keep it.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ndarray::{Array2, ArrayView2};

use super::bin::{self, Bin};
use super::format::Format;
use super::layout::Scalar;
use super::matrix::{Bytes, Matrix};
use super::memory::room_for;
use super::part::Part;
use super::table::Table;
use super::window::Window;
use super::writer::{Content, MatrixWriter};
use crate::{MAX_POINTS, Metric, PointSource};

enum Benchmark {
    /// An `.ibin` file of the indices, followed by the distances as float32.
    BigAnn,
    #[cfg(feature = "hdf5")]
    Ann(Metric),
}

/// Gathers a search's results, since neither layout can be written a chunk of queries at a time.
pub struct TruthWriter {
    benchmark: Benchmark,
    k: usize,
    indices: Vec<usize>,
    distances: Vec<f64>,
}

impl TruthWriter {
    #[cfg_attr(not(feature = "hdf5"), expect(unused_variables))]
    pub fn new(path: &Path, metric: Metric, k: usize) -> Result<Self> {
        let benchmark = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("bin" | "ibin") => Benchmark::BigAnn,
            #[cfg(feature = "hdf5")]
            Some("hdf5" | "h5") => {
                super::hdf5::truth::distance_name(metric).map(|_| Benchmark::Ann(metric))?
            }
            #[cfg(not(feature = "hdf5"))]
            Some("hdf5" | "h5") => return Err(super::absent::Absent { feature: "hdf5" }.error()),
            _ => bail!(
                "the name must end in .bin for big-ann-benchmarks, or .hdf5 for ann-benchmarks"
            ),
        };
        ensure!(k <= MAX_POINTS, "k is {k}, which is more than the limit of {MAX_POINTS}");
        Ok(Self { benchmark, k, indices: Vec::new(), distances: Vec::new() })
    }

    /// Makes sure, before a long search, that its result can be held and written.
    pub fn reserve(&mut self, points: &Matrix, queries: usize) -> Result<()> {
        const WHY: &str = "ground truth is held in memory, and --indices and --distances are not";
        self.indices = room_for(&[queries, self.k]).context(WHY)?;
        self.distances = room_for(&[queries, self.k]).context(WHY)?;
        match self.benchmark {
            Benchmark::BigAnn => {
                writer(Scalar::I32, Content::Indices)?.check_room(points.points().rows())
            }
            #[cfg(feature = "hdf5")]
            Benchmark::Ann(_) => super::hdf5::truth::stored_bytes(points).map(drop),
        }
    }

    pub fn append(&mut self, indices: ArrayView2<usize>, distances: ArrayView2<f64>) {
        self.indices.extend(indices);
        self.distances.extend(distances);
    }

    #[cfg_attr(not(feature = "hdf5"), expect(unused_variables))]
    pub fn write(&self, out: &mut impl Write, points_and_queries: [&Matrix; 2]) -> Result<()> {
        let shape = (self.indices.len() / self.k, self.k);
        let indices = ArrayView2::from_shape(shape, &self.indices)?;
        let distances = ArrayView2::from_shape(shape, &self.distances)?;
        match self.benchmark {
            Benchmark::BigAnn => {
                let of_indices = writer(Scalar::I32, Content::Indices)?;
                out.write_all(&of_indices.header(indices.shape())?)?;
                of_indices.append_integers(out, indices)?;
                writer(Scalar::F32, Content::Distances)?.append_distances(out, distances)
            }
            #[cfg(feature = "hdf5")]
            Benchmark::Ann(metric) => {
                super::hdf5::truth::write(out, points_and_queries, (indices, distances), metric)
            }
        }
    }
}

fn writer(scalar: Scalar, content: Content) -> Result<MatrixWriter> {
    MatrixWriter::new(Bin(scalar).encoding(content)?, content)
}

/// The size of the header and the indices of a file of big-ann-benchmarks, if it has distances after them.
fn start_of_distances(file: &Bytes) -> Result<Option<u64>> {
    let (rows, columns) = bin::counts(file)?;
    let has_distances =
        Some(file.len() as u64 - bin::HEADER_BYTES) == (rows * columns).checked_mul(8);
    Ok(has_distances.then(|| bin::HEADER_BYTES + 4 * rows * columns))
}

/// The indices in such a file.
pub fn read_indices(file: Bytes) -> Result<Table> {
    let (end, file) = (start_of_distances(&file)?, Window::whole(file));
    let indices = if let Some(end) = end { file.narrowed(0, end)? } else { file };
    Bin(Scalar::I32).read(Box::new(indices), Part::default()).context("expected indices as int32")
}

/// Its distances, if it has them.
pub fn read_distances(file: &Bytes) -> Result<Option<Array2<f64>>> {
    let (Some(start), (rows, columns)) = (start_of_distances(file)?, bin::counts(file)?) else {
        return Ok(None);
    };
    let (shape, values) = ([rows as usize, columns as usize], file[start as usize..].as_chunks().0);
    let mut distances = room_for(&shape)?;
    distances.extend(values.iter().map(|&bytes| f64::from(f32::from_le_bytes(bytes))));
    Ok(Some(Array2::from_shape_vec(shape, distances)?))
}
