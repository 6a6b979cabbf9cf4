//! Hugging Face's `.safetensors`: the length of a header, the header as JSON, then the tensors.

use anyhow::{Context, Result, bail};
use half::bf16;
use safetensors::{Dtype, SafeTensors};

use super::format::ReadOnly;
use super::layout::Scalar;
use super::matrix::Bytes;
use super::part::Part;
use super::table::Table;
use super::window::Window;
use super::{arrays, unpack};

pub struct Safetensors;

impl ReadOnly for Safetensors {
    fn read(&self, file: Bytes, part: Part) -> Result<Table> {
        let header = SafeTensors::read_metadata(&file);
        let (header_bytes, header) = header.context("not a .safetensors file, or a damaged one")?;
        let tensors = header.tensors();
        let shape_of = |name: &str| tensors[name].shape.iter().map(|&n| n as u64).collect();
        let shapes: Vec<_> = tensors.keys().map(|name| (name.clone(), shape_of(name))).collect();
        let name = arrays::choose(&shapes, part.array)?;

        let (dtype, (start, end)) = (tensors[name].dtype, tensors[name].data_offsets);
        let first_byte = size_of::<u64>() + header_bytes + start;
        let stored = Window::whole(file).narrowed(first_byte as u64, (end - start) as u64)?;
        let (values, scalar): (Bytes, _) = match dtype {
            Dtype::BF16 => (bfloat16_as_f32(&stored)?, Scalar::F32),
            _ => (Box::new(stored), scalar_of(dtype)?),
        };
        arrays::read(values, (scalar, false), &shape_of(name), part)
    }
}

fn scalar_of(dtype: Dtype) -> Result<Scalar> {
    Ok(match dtype {
        Dtype::F16 => Scalar::F16,
        Dtype::F32 => Scalar::F32,
        Dtype::F64 => Scalar::F64,
        Dtype::U8 | Dtype::BOOL => Scalar::U8,
        Dtype::U16 => Scalar::U16,
        Dtype::U32 => Scalar::U32,
        Dtype::U64 => Scalar::U64,
        Dtype::I8 => Scalar::I8,
        Dtype::I16 => Scalar::I16,
        Dtype::I32 => Scalar::I32,
        Dtype::I64 => Scalar::I64,
        _ => {
            bail!("the tensor's type is {dtype:?}; save it as integers or floats of 16 to 64 bits")
        }
    })
}

fn bfloat16_as_f32(stored: &[u8]) -> Result<Bytes> {
    let mut widened = unpack::zeroed(2 * stored.len() as u64)?;
    for (to, &from) in widened.as_chunks_mut().0.iter_mut().zip(stored.as_chunks().0) {
        *to = bf16::from_le_bytes(from).to_f32().to_le_bytes();
    }
    Ok(Box::new(widened))
}
