//! Reads one column of a Parquet file, row by row.

use std::ops::ControlFlow;

use anyhow::{Context, Result, bail, ensure};
use parquet::basic::{Compression, ConvertedType, LogicalType, Repetition, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::FileReader;
use parquet::schema::types::{ColumnDescPtr, Type as Node};

use super::cell::{Cell, big_endian_integer};
use crate::f16;
use crate::formats::layout::Scalar;
use crate::formats::memory::check_memory;
use crate::formats::unpack::check_growth;

const ROWS_AT_ONCE: usize = 256;
/// A value that is read takes two levels and its own bytes, in lists that grow by doubling.
const BYTES_PER_VALUE: u64 = 32;

/// Takes a row's values. A null in the place of a list has none.
type Visit<'a, V> = &'a mut dyn FnMut(&[V]) -> Result<ControlFlow<()>>;

pub struct Column<'a> {
    pub name: String,
    /// Whether it is a part of a map or of a list of structs, and so no list of its own.
    is_nested: bool,
    file: &'a dyn FileReader,
    file_bytes: usize,
    position: usize,
    description: ColumnDescPtr,
}

impl<'a> Column<'a> {
    pub fn all_of(file: &'a dyn FileReader, file_bytes: usize) -> Vec<Self> {
        let schema = file.metadata().file_metadata().schema_descr();
        let column = |(position, description): (usize, &ColumnDescPtr)| {
            let path = description.path().parts();
            let own = length_of_name(schema.get_column_root(position), path);
            let (name, description) =
                (path[..own.unwrap_or(path.len())].join("."), description.clone());
            Self { name, is_nested: own.is_none(), file, file_bytes, position, description }
        };
        schema.columns().iter().enumerate().map(column).collect()
    }

    pub fn is_list(&self) -> bool {
        self.description.max_rep_level() > 0
    }

    pub fn scalar(&self) -> Result<Scalar> {
        use ConvertedType::*;
        let (name, description) = (&self.name, &self.description);
        ensure!(description.max_rep_level() <= 1, "the column {name:?} holds lists of lists");
        ensure!(
            !self.is_nested,
            "the column {name:?} is part of a map or of a list of structs; choose the coordinates \
             with --columns"
        );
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
            (_, DECIMAL) => Scalar::F64,
            _ => bail!(
                "the column {name:?} does not hold numbers; choose the coordinates with --columns"
            ),
        })
    }

    /// The number of values in the first row that has any.
    pub fn width(&self) -> Result<usize> {
        let mut width = 1;
        if self.is_list() {
            let visited = self.visit_rows(|values: &[f64]| {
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

    pub fn visit_rows<V: Cell>(
        &self,
        mut visit: impl FnMut(&[V]) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        use ColumnReader::*;
        let is_decimal = self.description.converted_type() == ConvertedType::DECIMAL;
        let scale = if is_decimal { self.description.type_scale() } else { 0 };
        let (integer, scalar) = (|digits| V::decimal(digits, scale), self.scalar().ok());
        let bytes = |stored: &[u8]| match scalar {
            _ if is_decimal => integer(big_endian_integer(stored)?),
            Some(Scalar::F16) => V::float(f16::from_le_bytes(stored.try_into()?).into()),
            _ => V::text(stored),
        };
        for group in 0..self.file.num_row_groups() {
            let group = self.file.get_row_group(group)?;
            let stored = group.metadata().column(self.position);
            ensure!(
                !matches!(stored.compression(), Compression::BROTLI(_) | Compression::LZO),
                "brotli and LZO are not supported; save the file with compression=\"zstd\""
            );
            // Nulls unpack to no bytes, so the values are counted too.
            let size = stored.uncompressed_size().max(stored.num_values());
            check_growth(self.file_bytes, size as u64)?;
            let at_once = (group.metadata().num_rows() as u64 / ROWS_AT_ONCE as u64).max(1);
            check_memory((stored.num_values() as u64 / at_once).saturating_mul(BYTES_PER_VALUE))?;
            let visit: Visit<V> = &mut visit;
            let flow = match group.get_column_reader(self.position)? {
                FloatColumnReader(of) => self.walk(of, |&x| V::float(x.into()), visit),
                DoubleColumnReader(of) => self.walk(of, |&x| V::float(x), visit),
                BoolColumnReader(of) => self.walk(of, |&x| integer(x.into()), visit),
                Int32ColumnReader(of) if scalar == Some(Scalar::U32) => {
                    self.walk(of, |&x| integer(x.cast_unsigned().into()), visit)
                }
                Int32ColumnReader(of) => self.walk(of, |&x| integer(x.into()), visit),
                Int64ColumnReader(of) if scalar == Some(Scalar::U64) => {
                    self.walk(of, |&x| integer(x.cast_unsigned().into()), visit)
                }
                Int64ColumnReader(of) => self.walk(of, |&x| integer(x.into()), visit),
                FixedLenByteArrayColumnReader(of) => self.walk(of, |x| bytes(x.data()), visit),
                ByteArrayColumnReader(of) => self.walk(of, |x| bytes(x.data()), visit),
                Int96ColumnReader(_) => bail!("its values are not stored as numbers"),
            };
            if flow?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Whether its integers count days or the like, in a unit that another file need not share.
    pub fn holds_times(&self) -> bool {
        let is_integer = matches!(self.description.physical_type(), Type::INT32 | Type::INT64);
        is_integer && self.scalar().is_err()
    }

    /// Puts the rows of one group together from its values and their levels.
    fn walk<T: DataType, V: Cell>(
        &self,
        mut reader: ColumnReaderImpl<T>,
        widen: impl Fn(&T::T) -> Result<V>,
        visit: Visit<V>,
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
                    row.push(V::NULL);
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

/// How many parts of a path name its column, or `None` if what repeats is more than its value.
///
/// A list's values lie one or two levels down, under names that only its writer chose.
fn length_of_name(mut node: &Node, path: &[String]) -> Option<usize> {
    let mut is_in_list = false;
    for depth in 1..=path.len() {
        let info = node.get_basic_info();
        if info.has_repetition() && info.repetition() == Repetition::REPEATED {
            let is_plain = node.is_primitive()
                || is_in_list && matches!(node.get_fields(), [only] if only.is_primitive());
            return is_plain.then_some(depth - usize::from(is_in_list));
        }
        is_in_list = info.converted_type() == ConvertedType::LIST;
        if let Some(name) = path.get(depth) {
            node = node.get_fields().iter().find(|child| child.name() == name)?;
        }
    }
    Some(path.len())
}
