//! Reads one column of a Parquet file, row by row.

use std::ops::ControlFlow;

use anyhow::{Context, Result, bail, ensure};
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::FileReader;
use parquet::schema::types::ColumnDescPtr;

use crate::f16;
use crate::formats::layout::Scalar;
use crate::formats::matrix::exact_f64;
use crate::formats::unpack::check_growth;

const ROWS_AT_ONCE: usize = 1024;

/// Takes a row's values. A null is NaN, and a null in the place of a list has no values.
type Visit<'a> = &'a mut dyn FnMut(&[f64]) -> Result<ControlFlow<()>>;

pub struct Column<'a> {
    pub name: String,
    file: &'a dyn FileReader,
    file_bytes: usize,
    position: usize,
    description: ColumnDescPtr,
}

impl<'a> Column<'a> {
    pub fn all_of(file: &'a dyn FileReader, file_bytes: usize) -> Vec<Self> {
        let column = |(position, description): (usize, &ColumnDescPtr)| {
            let path = description.path().parts();
            // A list's values lie two levels down, under names that only its writer chose.
            let own = path.len().saturating_sub(2 * description.max_rep_level() as usize).max(1);
            let name = path[..own].join(".");
            Self { name, file, file_bytes, position, description: description.clone() }
        };
        file.metadata()
            .file_metadata()
            .schema_descr()
            .columns()
            .iter()
            .enumerate()
            .map(column)
            .collect()
    }

    pub fn is_list(&self) -> bool {
        self.description.max_rep_level() > 0
    }

    pub fn scalar(&self) -> Result<Scalar> {
        use ConvertedType::*;
        let (name, description) = (&self.name, &self.description);
        ensure!(description.max_rep_level() <= 1, "the column {name:?} holds lists of lists");
        let is_plain =
            matches!(description.logical_type_ref(), None | Some(LogicalType::Integer { .. }));
        Ok(match (description.physical_type(), description.converted_type()) {
            _ if description.logical_type_ref() == Some(&LogicalType::Float16) => Scalar::F16,
            (Type::FLOAT, _) => Scalar::F32,
            (Type::DOUBLE, _) => Scalar::F64,
            (Type::BOOLEAN, _) | (Type::INT32, UINT_8) => Scalar::U8,
            (Type::INT32, INT_8) => Scalar::I8,
            (Type::INT32, UINT_16 | UINT_32) => Scalar::U32,
            (Type::INT32, NONE | INT_16 | INT_32) if is_plain => Scalar::I32,
            (Type::INT64, UINT_64) => Scalar::U64,
            (Type::INT64, NONE | INT_64) if is_plain => Scalar::I64,
            (_, DECIMAL) => bail!("the column {name:?} holds decimals; save it as floats"),
            _ => bail!(
                "the column {name:?} does not hold numbers; choose the coordinates with --columns"
            ),
        })
    }

    /// The number of values in the first row that has any.
    pub fn width(&self) -> Result<usize> {
        let mut width = 1;
        if self.is_list() {
            let visited = self.visit_rows(|values| {
                width = width.max(values.len());
                Ok(if values.is_empty() {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                })
            });
            visited.with_context(|| format!("column {:?}", self.name))?;
        }
        Ok(width)
    }

    pub fn visit_rows(
        &self,
        mut visit: impl FnMut(&[f64]) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let scalar = self.scalar()?;
        for group in 0..self.file.num_row_groups() {
            let group = self.file.get_row_group(group)?;
            let stored = group.metadata().column(self.position);
            // Nulls unpack to no bytes, so the values are counted too.
            let size = stored.uncompressed_size().max(stored.num_values());
            check_growth(self.file_bytes, size as u64)?;
            let visit: Visit = &mut visit;
            let flow = match group.get_column_reader(self.position)? {
                ColumnReader::FloatColumnReader(of) => self.walk(of, |&x| Ok(x.into()), visit),
                ColumnReader::DoubleColumnReader(of) => self.walk(of, |&x| Ok(x), visit),
                ColumnReader::BoolColumnReader(of) => self.walk(of, |&x| Ok(x.into()), visit),
                ColumnReader::Int32ColumnReader(of) => match scalar {
                    Scalar::U32 => self.walk(of, |&x| Ok(x.cast_unsigned().into()), visit),
                    _ => self.walk(of, |&x| Ok(x.into()), visit),
                },
                ColumnReader::Int64ColumnReader(of) => match scalar {
                    Scalar::U64 => self.walk(of, |&x| exact_f64(x.cast_unsigned().into()), visit),
                    _ => self.walk(of, |&x| exact_f64(x.into()), visit),
                },
                ColumnReader::FixedLenByteArrayColumnReader(of) => {
                    self.walk(of, |x| Ok(f16::from_le_bytes(x.data().try_into()?).into()), visit)
                }
                _ => bail!("its values are not stored as numbers"),
            };
            if flow?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Puts the rows of one group together from its values and their levels.
    fn walk<T: DataType>(
        &self,
        mut reader: ColumnReaderImpl<T>,
        widen: fn(&T::T) -> Result<f64>,
        visit: Visit,
    ) -> Result<ControlFlow<()>> {
        let of_a_value = self.description.max_def_level();
        let of_an_entry = self.description.repeated_ancestor_def_level();
        let mut row = Vec::new();
        loop {
            let (mut defined, mut repeated, mut stored) = (Vec::new(), Vec::new(), Vec::new());
            let (.., levels) = reader.read_records(
                ROWS_AT_ONCE,
                Some(&mut defined),
                Some(&mut repeated),
                &mut stored,
            )?;
            if levels == 0 {
                return Ok(ControlFlow::Continue(()));
            }
            let mut stored = stored.iter();
            for at in 0..levels {
                // A column with no nulls, or no lists, stores no levels of that kind.
                let level = defined.get(at).copied().unwrap_or(of_a_value);
                if level == of_a_value {
                    row.push(widen(stored.next().context("it has too few values")?)?);
                } else if level >= of_an_entry {
                    row.push(f64::NAN);
                }
                if repeated.get(at + 1).is_none_or(|&level| level == 0) {
                    if visit(&row)?.is_break() {
                        return Ok(ControlFlow::Break(()));
                    }
                    row.clear();
                }
            }
        }
    }
}
