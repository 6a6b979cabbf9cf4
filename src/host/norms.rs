//! The sums of the norms, for loops that must add up differences themselves.

/// Evaluates `$body` in vectorised code, with `$add` adding a difference to a sum as the norm does.
macro_rules! with_norm {
    ($norm:expr, $add:ident => $body:expr) => {
        $crate::model::vectorised(
            #[inline(always)]
            |_| match $norm {
                $crate::model::Norm::Sum => {
                    let $add = |sum: f64, step: f64| sum + step.abs();
                    $body
                }
                $crate::model::Norm::Maximum => {
                    let $add = |most, step: f64| $crate::host::norms::greater(most, step.abs());
                    $body
                }
                _ => {
                    let $add = |sum, step: f64| step.mul_add(step, sum);
                    $body
                }
            },
        )
    };
}
pub(super) use with_norm;

/// These two vectorise better than `min` and `max`, which must allow for a NaN.
#[inline(always)]
pub(super) fn lesser(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

#[inline(always)]
pub(super) fn greater(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}
