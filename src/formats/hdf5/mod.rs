//! HDF5: datasets in a tree of groups.

mod newer;
pub mod truth;
mod types;

use anyhow::{Context, Result, ensure};
use hdf5_pure::{Dataset, Error, File, FormatError, Layout as Storage, MaxExtent, Source};

use super::archive::{Archive, Shapes};
use super::array::Array;
use super::memory::{bytes_of, check_memory};
use super::part::Part;
use super::unpack::check_growth;
use super::window::Window;
use types::element_of;

/// Links may lead round in a circle, so a listing of the datasets needs an end.
const MOST_GROUPS: usize = 1000;

const HOW_TO_CONVERT: &str = "if h5py can read it, as with an external link, a virtual dataset or \
    a filter other than gzip, save it with numpy.save";

/// A chunk is held as it is stored, as it is unpacked and as it is unshuffled.
const COPIES_OF_A_CHUNK: u64 = 3;

struct Hdf5 {
    file: File,
    bytes: Window,
}

pub fn open(bytes: Window) -> Result<Box<dyn Archive>> {
    let file = File::from_source(bytes.clone()).context("not an HDF5 file, or a damaged one")?;
    Ok(Box::new(Hdf5 { file, bytes }))
}

impl Source for Window {
    fn len(&self) -> u64 {
        self.as_ref().len() as u64
    }

    fn read_at(&self, offset: u64, to: &mut [u8]) -> Result<(), FormatError> {
        let expected = (offset as usize).saturating_add(to.len());
        let cut_short = |_| FormatError::UnexpectedEof { expected, available: self.as_ref().len() };
        to.copy_from_slice(&self.narrowed(offset, to.len() as u64).map_err(cut_short)?);
        Ok(())
    }
}

impl Archive for Hdf5 {
    fn shapes(&mut self) -> Result<Shapes> {
        self.list().context("cannot list the datasets")
    }

    fn array(&mut self, name: &str, part: Part) -> Result<Option<Array>> {
        let dataset = match self.file.dataset(name) {
            Err(Error::NotADataset(_) | Error::Format(FormatError::PathNotFound(_))) => {
                return Ok(None);
            }
            found => found.with_context(|| format!("cannot open the dataset; {HOW_TO_CONVERT}"))?,
        };
        let (element, mut shape) = (element_of(&dataset.datatype()?)?, shape_of(&dataset)?);
        ensure!(!shape.is_empty(), "the dataset is a single value, not an array");
        let whole_length = bytes_of(&shape, element.size());
        // A batch is refused with `--rows`, whatever is read of it.
        shape[0] = part.rows_of(shape[0]);
        let length = bytes_of(&shape, element.size());
        let cause = || format!("cannot unpack the dataset; {HOW_TO_CONVERT}");
        let values = match dataset.layout() {
            Err(Error::Format(FormatError::InvalidLayoutVersion(newer::LAYOUT_VERSION))) => {
                let whole = newer::unpack(&self.bytes, name, whole_length, element.size());
                whole.with_context(cause)?.narrowed(0, length)?
            }
            Ok(Storage::Contiguous { address: Some(start), size }) => {
                self.bytes.narrowed(start, size)?.narrowed(0, length)?
            }
            _ => {
                self.check_sizes(&dataset, length, element.size())?;
                let unpacked = dataset.read_raw_rows(0, shape[0]);
                Window::whole(Box::new(unpacked.with_context(cause)?))
            }
        };
        Ok(Some(Array::new(values, element, shape)))
    }

    /// This is where ann-benchmarks keeps it.
    fn metric_name(&self) -> Result<Option<String>> {
        let attributes = self.file.root().attrs()?;
        Ok(attributes.get("distance").and_then(|name| name.as_str()).map(str::to_owned))
    }
}

impl Hdf5 {
    /// The crate allocates for each of these before it reads them.
    fn check_sizes(&self, dataset: &Dataset, length: u64, value_bytes: usize) -> Result<()> {
        let chunk = bytes_of(&dataset.chunk_shape()?.unwrap_or_default(), value_bytes);
        check_growth(self.bytes.as_ref().len(), length.max(chunk))?;
        if dataset.is_chunked() {
            for stored in dataset.chunks()? {
                let bytes = self.bytes.narrowed(stored.address, stored.storage_size);
                bytes.context("the file is damaged, since a chunk lies outside it")?;
            }
        }
        check_memory(chunk.saturating_mul(COPIES_OF_A_CHUNK)).context("cannot unpack a chunk")
    }

    /// Soft links are not listed, so a dataset with a second name is still the only one.
    fn list(&self) -> Result<Shapes> {
        let (mut shapes, mut waiting) = (Vec::new(), vec![(String::new(), self.file.root())]);
        let mut groups = 0;
        while let Some((prefix, group)) = waiting.pop() {
            for name in group.datasets()? {
                let dataset = group.dataset(&name)?;
                // A dataset of another kind is at fault only if it is the one that is asked for.
                let shape = match element_of(&dataset.datatype()?) {
                    Ok(element) => element.widen(dataset.shape()?),
                    Err(_) => dataset.shape()?,
                };
                shapes.push((format!("{prefix}{name}"), shape));
            }
            for name in group.groups()? {
                groups += 1;
                ensure!(
                    groups <= MOST_GROUPS,
                    "there are over {MOST_GROUPS} groups; give FILE:NAME"
                );
                waiting.push((format!("{prefix}{name}/"), group.group(&name)?));
            }
        }
        Ok(shapes)
    }
}

/// Chunks that are absent read as zeros, so only the greatest shape can give away a damaged one.
fn shape_of(dataset: &Dataset) -> Result<Vec<u64>> {
    let (shape, greatest) = (dataset.shape()?, dataset.maxshape()?.unwrap_or_default());
    let fits = |(&length, most): (&u64, MaxExtent)| match most {
        MaxExtent::Fixed(most) => length <= most,
        _ => true,
    };
    ensure!(shape.iter().zip(greatest).all(fits), "the file is damaged: its shape is {shape:?}");
    Ok(shape)
}
