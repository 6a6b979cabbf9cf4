//! A new major version of a crate whose types are in the API breaks callers that name that crate.
//!
//! `.ci/compatibility` compiles this with the released manifest's versions of them.

const _: fn(clknn::f16) -> half::f16 = |value| value;
const _: fn(clknn::ndarray::Array1<u8>) -> ndarray::Array1<u8> = |array| array;
const _: fn(clknn::ocl::Event) -> ocl::Event = |event| event;
