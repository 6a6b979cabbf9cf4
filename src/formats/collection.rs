//! A saved collection, `.clknn`. Its rows are in the order of their ids.

use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use ndarray::Axis;

use super::columns::names_at;
use super::format::Format;
use super::layout::{Layout, Scalar};
use super::matrix::{Bytes, Matrix};
use super::part::Part;
use super::source;
use super::table::{Saved, Table};
use crate::collection::stored::{InPlace, Reader};
use crate::collection::with_its_log;
use crate::model::ElementType;

pub struct Collection;

impl Format for Collection {
    fn load(&self, path: &Path) -> Result<Bytes> {
        match with_its_log(path)? {
            Some(folded) => Ok(Box::new(folded)),
            None => Ok(source::load(path)?),
        }
    }

    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        let InPlace { header, ids, rows: Range { start: offset, .. }, .. } =
            Reader::check_in_place(&file, &mut |_| ControlFlow::Continue(()))?;
        let (rows, schema) = (header.rows, header.schema);
        let scalar = match schema.element {
            ElementType::F32 | ElementType::Bf16 => Scalar::F32,
            ElementType::F64 => Scalar::F64,
            ElementType::F16 => Scalar::F16,
            ElementType::U8 => Scalar::U8,
            ElementType::I8 => Scalar::I8,
        };
        let to_end_of_rows = &file[..offset + rows * schema.row_bytes()];
        let layout =
            Layout::dense(to_end_of_rows, offset, scalar, rows as u64, schema.columns as u64)?;
        let saved = Some(Saved { ids: Arc::new(ids), metric: schema.metric });
        let mut names = header.column_names.as_deref().unwrap_or_default().to_vec();
        let mut matrix = Matrix::read(file, layout, None)?;
        if let Some(columns) = part.wanted_columns()? {
            let chosen = columns.resolve(schema.columns, &names)?;
            (matrix, names) = (matrix.select(Axis(1), &chosen)?, names_at(&chosen, &names));
        }
        Ok(Table { names, saved, ..Table::new(matrix) })
    }
}
