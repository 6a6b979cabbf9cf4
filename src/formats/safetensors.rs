//! Hugging Face's `.safetensors`: the length of a header, the header as JSON, then the tensors.

use anyhow::{Context, Result, bail};
use half::bf16;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};

use super::archive::{Archive, Shapes};
use super::array::{Array, Element};
use super::fields::Number;
use super::layout::Scalar;
use super::matrix::Bytes;
use super::memory::zeroed;
use super::part::Part;
use super::window::Window;

struct Safetensors {
    header: Metadata,
    /// What follows the header.
    values: Window,
}

pub fn open(file: Window) -> Result<Box<dyn Archive>> {
    let header = SafeTensors::read_metadata(&file);
    let (header_bytes, header) = header.context("not a .safetensors file, or a damaged one")?;
    let start = size_of::<u64>() + header_bytes;
    let values = file.narrowed(start as u64, (file.len() - start) as u64)?;
    Ok(Box::new(Safetensors { header, values }))
}

impl Archive for Safetensors {
    fn shapes(&mut self) -> Result<Shapes> {
        let tensors = self.header.tensors().into_iter();
        Ok(tensors.map(|(name, tensor)| (name, widened(&tensor.shape))).collect())
    }

    fn array(&mut self, name: &str, _part: Part) -> Result<Option<Array>> {
        let Some(tensor) = self.header.info(name) else { return Ok(None) };
        let (start, end) = tensor.data_offsets;
        let stored = self.values.narrowed(start as u64, (end - start) as u64)?;
        let (values, scalar) = match tensor.dtype {
            Dtype::BF16 => (Window::whole(bfloat16_as_f32(&stored)?), Scalar::F32),
            dtype => (stored, scalar_of(dtype)?),
        };
        Ok(Some(Array::new(
            values,
            Element::Number(Number::little(scalar)),
            widened(&tensor.shape),
        )))
    }
}

fn widened(shape: &[usize]) -> Vec<u64> {
    shape.iter().map(|&length| length as u64).collect()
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
    let mut widened = zeroed(2 * stored.len() as u64)?;
    for (to, &from) in widened.as_chunks_mut().0.iter_mut().zip(stored.as_chunks().0) {
        *to = bf16::from_le_bytes(from).to_f32().to_le_bytes();
    }
    Ok(Box::new(widened))
}
