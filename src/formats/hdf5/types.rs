//! The types of HDF5's values.

use anyhow::{Context, Result, ensure};
use hdf5_pure::{CompoundMember, Datatype, DatatypeByteOrder};

use crate::formats::array::Element;
use crate::formats::fields::{Field, Number};
use crate::formats::layout::Scalar;

pub fn element_of(datatype: &Datatype) -> Result<Element> {
    if let Datatype::Compound { size, members } = datatype {
        let size = *size as usize;
        let fields = members.iter().map(|member| field_of(member, size)).collect::<Result<_>>()?;
        return Ok(Element::Record { size, fields });
    }
    number_of(datatype).map(Element::Number).context(
        "the dataset holds text or numbers of an unusual type; save it as floats or integers of \
         up to 64 bits",
    )
}

fn field_of(member: &CompoundMember, record_bytes: usize) -> Result<Field> {
    let (number, count) = match &member.datatype {
        Datatype::Array { base_type, dimensions } => (
            number_of(base_type),
            dimensions.iter().fold(1, |count: usize, &own| count.saturating_mul(own as usize)),
        ),
        single => (number_of(single), 1),
    };
    let (name, offset) = (member.name.clone(), member.byte_offset as usize);
    let bytes = count.saturating_mul(number.map_or(0, |number| number.scalar.size()));
    ensure!(
        offset.saturating_add(bytes) <= record_bytes,
        "the file is damaged: the field {name:?} lies outside its record"
    );
    Ok(Field { name, number, offset, count })
}

fn number_of(datatype: &Datatype) -> Option<Number> {
    use Scalar::*;
    let size = datatype.type_size() as usize;
    let (scalar, order) = match datatype {
        // This is how h5py keeps booleans.
        Datatype::Enumeration { size: 1, members, .. } if members.len() == 2 => {
            return Some(Number::little(U8));
        }
        Datatype::FloatingPoint(float) => {
            let form = (size, float.layout().mantissa_size());
            let known = [((2, 10), F16), ((4, 23), F32), ((8, 52), F64)];
            (known.into_iter().find(|(own, _)| *own == form)?.1, float.byte_order())
        }
        Datatype::FixedPoint(integer) => {
            let layout = integer.layout();
            let known = if layout.signed() { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] };
            let bits = [size * 8, layout.bit_precision().into()];
            (known.into_iter().find(|own| bits == [own.size() * 8; 2])?, integer.byte_order())
        }
        _ => return None,
    };
    let big_endian = order == DatatypeByteOrder::BigEndian;
    (order != DatatypeByteOrder::Vax).then_some(Number { scalar, big_endian })
}
