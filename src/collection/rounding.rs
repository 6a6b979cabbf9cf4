//! Brings rows of any type to the nearest values of a collection's.

use std::sync::Arc;

use half::f16;

use crate::model::{Element, ElementType, Error, PointSource, Points, Result, zeroed};
use crate::system::{in_standard_mode, parallel};

/// The values are finite. A tie goes to the even value, and one beyond the type's range is an error.
pub(super) fn rounded(points: Points<'_>, element: ElementType) -> Result<Arc<dyn PointSource>> {
    in_standard_mode(|| match element {
        ElementType::F64 => each(points, |value| (value, true)),
        ElementType::F32 | ElementType::Bf16 => {
            each(points, |value| (value as f32, (value as f32).is_finite()))
        }
        ElementType::F16 => each(points, |value| {
            let half = nearest_half(value);
            (half, half.is_finite())
        }),
        ElementType::U8 => {
            each(points, |value| (value.round_ties_even() as u8, (-0.5..255.5).contains(&value)))
        }
        ElementType::I8 => {
            each(points, |value| (value.round_ties_even() as i8, (-128.5..127.5).contains(&value)))
        }
    })
}

/// `nearest` also says whether the value was within the range.
fn each<T: Element>(
    points: Points<'_>,
    nearest: impl Fn(f64) -> (T, bool) + Sync,
) -> Result<Arc<dyn PointSource>> {
    let (columns, shares) = (points.columns(), points.split_for_threads());
    let mut all = zeroed::<T>(points.rows(), columns)?;
    let length = shares.first().map_or(1, |share| share.len() * columns);
    let jobs = shares.into_iter().zip(all.as_slice_mut().unwrap_or_default().chunks_mut(length));
    let outcomes = parallel::map(jobs.collect(), |(share, to)| {
        let mut values = vec![0.0; columns];
        for (row, to) in share.zip(to.chunks_exact_mut(columns)) {
            points.widen_row(row, &mut values);
            let mut all_fit = true;
            for (to, &value) in to.iter_mut().zip(&values) {
                let fits;
                (*to, fits) = nearest(value);
                all_fit &= fits;
            }
            if !all_fit {
                let column = values.iter().take_while(|&&value| nearest(value).1).count();
                let (value, name) = (values[column], ElementType::of::<T>().name());
                return Err(Error::invalid(format!(
                    "row {row}, column {column} of the points is {value:?}, which is beyond the range of {name}"
                )));
            }
        }
        Ok(())
    });
    outcomes.into_iter().collect::<Result<()>>()?;
    Ok(Arc::new(all))
}

/// The `half` crate's own conversion may round twice. That does no harm if the first rounding goes to
/// the odd neighbour, which is never a tie of the second.
fn nearest_half(value: f64) -> f16 {
    let near = value as f32;
    let towards_zero = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
    f16::from_f32(f32::from_bits(towards_zero | u32::from(f64::from(near) != value)))
}
