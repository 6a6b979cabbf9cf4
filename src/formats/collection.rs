//! A saved collection, `.clknn`. Its rows are in the order of their ids.

use anyhow::Result;

use super::columns::Columns;
use super::format::Format;
use super::layout::{Layout, Scalar};
use super::matrix::{Bytes, Matrix};
use super::table::{Saved, Table};
use super::writer::{Content, Encoding};
use crate::collection::stored::Reader;
use crate::model::ElementType;

pub struct Collection;

impl Format for Collection {
    fn read_points(&self, file: Bytes, columns: Option<&Columns>) -> Result<Table> {
        let (header, ids, offset) = Reader::check_in_place(&file)?;
        let (rows, schema) = (header.rows, header.schema);
        let scalar = match schema.element {
            ElementType::F32 => Scalar::F32,
            ElementType::F64 => Scalar::F64,
            ElementType::F16 => Scalar::F16,
            ElementType::U8 => Scalar::U8,
            ElementType::I8 => Scalar::I8,
        };
        let to_end_of_rows = &file[..offset + rows * schema.row_bytes()];
        let layout =
            Layout::dense(to_end_of_rows, offset, scalar, rows as u64, schema.columns as u64)?;
        let saved = Some(Saved { ids: ids.into(), metric: schema.metric });
        Ok(Table { saved, ..Table::new(Matrix::read(file, layout, columns)?) })
    }

    fn encoding(&self, _content: Content) -> Result<Encoding> {
        anyhow::bail!("this format is for collections; write results as .npy or .csv")
    }
}
