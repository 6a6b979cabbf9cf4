//! HDF5: datasets in a tree of groups.

pub mod truth;

use anyhow::{Context, Result, bail, ensure};
use hdf5_pure::{
    Dataset, Datatype, DatatypeByteOrder, File, FormatError, Group, Layout as Storage, MaxExtent,
    Source,
};

use super::arrays;
use super::format::ReadOnly;
use super::layout::Scalar;
use super::matrix::Bytes;
use super::part::Part;
use super::table::Table;
use super::unpack::{bytes_of, check_growth};
use super::window::Window;

/// Links may lead round in a circle, so a listing of the datasets needs an end.
const MOST_GROUPS: usize = 1000;

pub struct Hdf5;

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

impl ReadOnly for Hdf5 {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        let (file_bytes, file) = (file.len(), Window::whole(file));
        let opened = File::from_source(file.clone());
        let dataset = find(&opened.context("not an HDF5 file, or a damaged one")?, part.array)?;
        let (scalar, big_endian) = scalar_of(&dataset.datatype()?)?;
        let mut shape = shape_of(&dataset)?;
        if let (rows, _, None) = arrays::as_points(&shape)? {
            shape[0] = part.rows_of(rows);
        }
        let length = bytes_of(&shape, scalar.size());
        let values: Bytes = match dataset.layout()? {
            Storage::Contiguous { address: Some(start), size } => {
                Box::new(file.narrowed(start, size)?.narrowed(0, length)?)
            }
            _ => {
                let chunk = bytes_of(&dataset.chunk_shape()?.unwrap_or_default(), scalar.size());
                check_growth(file_bytes, length.max(chunk))?;
                Box::new(dataset.read_raw_rows(0, shape[0]).context("cannot unpack the dataset")?)
            }
        };
        arrays::read(values, (scalar, big_endian), &shape, part)
    }
}

fn find(file: &File, wanted: Option<&str>) -> Result<Dataset> {
    if let Some(Ok(dataset)) = wanted.map(|path| file.dataset(path)) {
        return Ok(dataset);
    }
    let datasets = list(file.root()).context("cannot list the datasets")?;
    Ok(file.dataset(arrays::choose(&datasets, wanted)?)?)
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

fn list(root: Group) -> Result<Vec<(String, Vec<u64>)>> {
    let (mut datasets, mut waiting) = (Vec::new(), vec![(String::new(), root)]);
    let mut groups = 0;
    while let Some((prefix, group)) = waiting.pop() {
        for name in group.datasets()? {
            datasets.push((format!("{prefix}{name}"), group.dataset(&name)?.shape()?));
        }
        for name in group.groups()? {
            groups += 1;
            ensure!(groups <= MOST_GROUPS, "there are over {MOST_GROUPS} groups; give FILE:NAME");
            waiting.push((format!("{prefix}{name}/"), group.group(&name)?));
        }
    }
    Ok(datasets)
}

/// The type of the values, and whether they are big-endian.
fn scalar_of(datatype: &Datatype) -> Result<(Scalar, bool)> {
    use Scalar::*;
    let (scalar, order) = match datatype {
        // This is how h5py keeps booleans.
        Datatype::Enumeration { size: 1, members, .. } if members.len() == 2 => {
            return Ok((U8, false));
        }
        Datatype::FloatingPoint { size, byte_order, layout } => {
            let known = [((2, 10), F16), ((4, 23), F32), ((8, 52), F64)];
            let found = known.into_iter().find(|(form, _)| *form == (*size, layout.mantissa_size));
            (found.map(|(_, scalar)| scalar), byte_order)
        }
        Datatype::FixedPoint { size, byte_order, layout } => {
            let known = if layout.signed { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] };
            let bits = [*size as usize * 8, layout.bit_precision.into()];
            (known.into_iter().find(|scalar| bits == [scalar.size() * 8; 2]), byte_order)
        }
        _ => bail!("the dataset holds text, records or the like; save a plain array of numbers"),
    };
    let scalar = scalar.filter(|_| *order != DatatypeByteOrder::Vax);
    let scalar =
        scalar.context("the dataset's numbers are of an unusual type; save it as float32")?;
    Ok((scalar, *order == DatatypeByteOrder::BigEndian))
}
