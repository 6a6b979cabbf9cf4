//! Goes from the name of a type of coordinate to the type.

/// Evaluates `$body` with `$type` as the type that `$name` names. Returns an error if there is none.
macro_rules! with_element {
    ($name:expr, $type:ident => $body:expr) => {
        with_element!(@ $name, $type, $body, "f32" f32, "f64" f64, "f16" clknn::f16, "u8" u8, "i8" i8)
    };
    (@ $name:expr, $type:ident, $body:expr, $($known:literal $concrete:ty),*) => {
        match $name {
            $($known => {
                type $type = $concrete;
                $body
            })*
            other => {
                let message = format!("{other} is not a type of coordinate");
                return Err(pyo3::exceptions::PyTypeError::new_err(message));
            }
        }
    };
}
pub(crate) use with_element;
