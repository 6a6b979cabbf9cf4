//! OpenCL C that the caller supplies, and the data that it reads.

use std::sync::Arc;

use ndarray::{Array, ArrayView, Dimension, Ix1, Ix2};

use super::error::{Error, Result};

/// The body of an OpenCL C function that returns a `double`, with named data for it to read.
///
/// | given to | the body sees | and returns |
/// | --- | --- | --- |
/// | [`pre_hook`](crate::Query::pre_hook) | `double value`, `uint row`, `uint column`, `bool is_query` | the coordinate to use |
/// | [`post_hook`](crate::Query::post_hook) | `double distance`, `uint query`, `uint point` | the distance to rank by, or `INFINITY` to drop the pair |
///
/// A scalar named `x` is a constant `x`. A 1-D array is a pointer `x`, with `x_length`. A 2-D array
/// is a pointer `x` to its rows, one after another, with `x_rows` and `x_columns`.
///
/// ```
/// use clknn::{Engine, Hook, ndarray::array};
///
/// let engine = Engine::new("auto".parse()?)?;
/// let index = engine.index(&array![[0.0, 3.0], [2.0, 0.0]]).build()?;
/// // SAFETY: there is a weight for each column.
/// let hook = unsafe { Hook::new("return value * weights[column];") };
/// let hook = hook.with("weights", &[10.0, 1.0][..]);
/// let found = index.query(&array![[0.0, 0.0]]).pre_hook(&hook).nearest(2)?;
/// assert_eq!(found.distances(), array![[3.0, 20.0]]);
/// # Ok::<(), clknn::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hook {
    body: Arc<str>,
    data: Vec<(String, HookData)>,
}

/// A scalar, or a copy of a slice or of a 1-D or 2-D array, for a [`Hook`].
///
/// Its values are `f64`, `f32`, or integers of 8, 32 or 64 bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookData {
    opencl_type: &'static str,
    shape: Vec<usize>,
    /// Padded to a multiple of eight bytes.
    words: Arc<Vec<u32>>,
}

impl HookData {
    fn new<T: bytemuck::Pod, D: Dimension>(
        opencl_type: &'static str,
        values: ArrayView<'_, T, D>,
    ) -> Self {
        let mut words = vec![0_u32; (values.len() * size_of::<T>()).div_ceil(8) * 2];
        let slots = bytemuck::cast_slice_mut::<_, u8>(&mut words).chunks_mut(size_of::<T>());
        slots.zip(&values).for_each(|(to, value)| to.copy_from_slice(bytemuck::bytes_of(value)));
        Self { opencl_type, shape: values.shape().to_vec(), words: Arc::new(words) }
    }
}

macro_rules! hook_data_from {
    ($($type:ty, $name:literal;)*) => {$(
        impl From<$type> for HookData {
            fn from(value: $type) -> Self {
                Self::new($name, ndarray::aview0(&value))
            }
        }
        impl From<&[$type]> for HookData {
            fn from(values: &[$type]) -> Self {
                Self::new($name, ndarray::aview1(values))
            }
        }
        hook_data_from!(@arrays $type, $name, Ix1, Ix2);
    )*};
    (@arrays $type:ty, $name:literal, $($dimension:ty),*) => {$(
        impl From<ArrayView<'_, $type, $dimension>> for HookData {
            fn from(values: ArrayView<'_, $type, $dimension>) -> Self {
                Self::new($name, values)
            }
        }
        impl From<&Array<$type, $dimension>> for HookData {
            fn from(values: &Array<$type, $dimension>) -> Self {
                Self::new($name, values.view())
            }
        }
    )*};
}

hook_data_from! {
    f64, "double";
    f32, "float";
    i64, "long";
    u64, "ulong";
    i32, "int";
    u32, "uint";
    i8, "char";
    u8, "uchar";
}

/// Where a hook is compiled in.
#[derive(Clone, Copy)]
pub(crate) enum HookKind {
    Pre,
    Post,
}

impl HookKind {
    fn name_and_parameters(self) -> (&'static str, &'static str) {
        match self {
            Self::Pre => ("pre", "double value, uint row, uint column, bool is_query"),
            Self::Post => ("post", "double distance, uint query, uint point"),
        }
    }
}

/// Each item has a line in the table that starts the data: where it is, and its shape.
const TABLE_COLUMNS: usize = 4;

impl Hook {
    /// Takes the statements of the function. They are compiled when a search first uses them.
    ///
    /// # Safety
    /// Nothing checks what they do, and on a CPU device they run inside this process. With the data
    /// and the searches that it is given, the body must read only within its arrays, write only to
    /// its own variables, and return.
    pub unsafe fn new(body: &str) -> Self {
        Self { body: body.into(), data: Vec::new() }
    }

    /// [`set`](Self::set), for a chain of calls.
    #[must_use]
    pub fn with(mut self, name: &str, data: impl Into<HookData>) -> Self {
        self.set(name, data);
        self
    }

    /// Gives a name its data. New values or sizes of the same type need no new compilation.
    pub fn set(&mut self, name: &str, data: impl Into<HookData>) {
        match self.data.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = data.into(),
            None => self.data.push((name.to_owned(), data.into())),
        }
    }

    pub(crate) fn check(&self, kind: HookKind) -> Result<()> {
        let parameters = kind.name_and_parameters().1.split([' ', ',']);
        for (name, _) in &self.data {
            let is_identifier = name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_');
            let fault = if !is_identifier {
                "a name is a letter followed by letters, digits and underscores"
            } else if name.starts_with("clknn_") || parameters.clone().any(|taken| taken == name) {
                "that name is taken"
            } else {
                continue;
            };
            return Err(Error::invalid(format!("a hook's data cannot be named {name:?}: {fault}")));
        }
        let bytes: usize = self.data.iter().map(|(_, data)| data.words.len() * 4).sum();
        if bytes > 1 << 31 {
            let message = format!("{bytes} bytes of hook data are past the limit of 2 GiB");
            return Err(Error::invalid(message));
        }
        Ok(())
    }

    /// The whole function. The compiler numbers the caller's lines from 1.
    pub(crate) fn function(&self, kind: HookKind) -> String {
        let declare = |(item, (name, data)): (usize, &(String, HookData))| {
            let word = |column: usize| format!("clknn_data[{}]", item * TABLE_COLUMNS + column);
            let (element, [start, rows, columns]) = (data.opencl_type, [0, 1, 2].map(word));
            let pointer = format!("(global const {element} *)(clknn_data + {start})");
            let array = format!("global const {element} *{name} = {pointer};\n");
            match data.shape.len() {
                0 => format!("const {element} {name} = *{pointer};\n"),
                1 => format!("{array}const uint {name}_length = {rows};\n"),
                _ => {
                    format!("{array}const uint {name}_rows = {rows}, {name}_columns = {columns};\n")
                }
            }
        };
        let declarations: String = self.data.iter().enumerate().map(declare).collect();
        let ((name, parameters), body) = (kind.name_and_parameters(), &self.body);
        format!(
            "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n\
             #pragma OPENCL FP_CONTRACT OFF\n\
             #pragma clang diagnostic error \"-Wreturn-type\"\n\
             #line 1 \"hook data\"\n\
             double clknn_{name}_hook(global const uint *clknn_data, {parameters}) {{\n\
             {declarations}#line 1 \"{name} hook\"\n{body}\n}}\n"
        )
    }

    /// The data as [`function`](Self::function) reads it. It must start at a multiple of 8 bytes.
    pub(crate) fn words(&self) -> Vec<u32> {
        let mut words = vec![0; self.data.len() * TABLE_COLUMNS];
        for (item, (_, data)) in self.data.iter().enumerate() {
            let line = [words.len()].into_iter().chain(data.shape.iter().copied());
            words[item * TABLE_COLUMNS..].iter_mut().zip(line).for_each(|(to, n)| *to = n as u32);
            words.extend_from_slice(&data.words);
        }
        words
    }
}
