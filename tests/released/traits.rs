//! The traits that each type implements, those that the compiler derives from its fields included.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::str::FromStr;

use clknn::ndarray::{Array1, Array2, Array3, ArrayView1, ArrayView2, ArrayView3};
use clknn::{
    Collection, CollectionQuery, Counts, Device, DeviceKind, DeviceNeighbours, DevicePoints,
    Element, Engine, EngineBuilder, Error, ErrorKind, Hook, HookData, Index, IndexBuilder, Input,
    Matches, Metric, Neighbours, NewRows, Pairs, PointSource, Points, Query, Report, Selector,
    Strategy, f16,
};

/// `implement!([A, B]: X + Y)` compiles only if both types have both traits.
macro_rules! implement {
    ([$($type:ty),+]: $($bounds:tt)+) => {
        const _: () = {
            const fn require<T: $($bounds)+>() {}
            $(require::<$type>();)+
        };
    };
}

implement!([CollectionQuery, Query]: Debug + Send + Unpin);
implement!([Collection, DevicePoints, Index, IndexBuilder, Input]: Debug + Send + Sync + Unpin);
implement!([
    Device, DeviceKind, DeviceNeighbours, Engine, EngineBuilder, Error, ErrorKind, Hook, HookData,
    Matches, Metric, Neighbours, Points, Report, Selector, Strategy, Counts, NewRows, Pairs
]: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe);

implement!([Input]: Clone);
implement!([DeviceNeighbours]: Debug);
implement!([Device, Engine, EngineBuilder, Error, Matches, Neighbours, Report]: Clone + Debug);
implement!([Counts, NewRows, Pairs]: Clone + Debug);
implement!([Points]: Copy + Debug);
implement!([Hook, HookData]: Clone + Debug + Eq);
implement!([Selector]: Clone + Debug + Eq + Hash);
implement!([DeviceKind, ErrorKind, Metric, Strategy]: Copy + Debug + Eq + Hash);
implement!([Device, DeviceKind]: Display);
implement!([Metric, Selector, Strategy]: Default + Display + FromStr<Err = Error>);
implement!([Error]: std::error::Error);

implement!([f32, f64, f16, u8, i8]: Element);

macro_rules! convert_to_hook_data {
    ($($type:ty),+) => {$(
        implement!([HookData]: From<$type> + for<'a> From<&'a [$type]>
            + for<'a> From<&'a Array1<$type>> + for<'a> From<ArrayView1<'a, $type>>
            + for<'a> From<&'a Array2<$type>> + for<'a> From<ArrayView2<'a, $type>>);
    )+};
}
convert_to_hook_data!(f64, f32, i64, u64, i32, u32, i8, u8);

fn convert_to_points<'a, T: Element>() {
    let _: fn(&'a Array2<T>) -> Points<'a> = Points::from;
    let _: fn(ArrayView2<'a, T>) -> Points<'a> = Points::from;
}

fn convert_to_input<'a, T: Element, P: Into<Points<'a>>>() {
    let _: fn(P) -> Input<'a> = Input::from;
    let _: fn(&'a Array3<T>) -> Input<'a> = Input::from;
    let _: fn(ArrayView3<'a, T>) -> Input<'a> = Input::from;
    let _: fn(&'a DevicePoints) -> Input<'a> = Input::from;
}

fn convert_arrays_to_input<'a, T: Element, const COLUMNS: usize, const ROWS: usize>() {
    let _: fn(&'a [[T; COLUMNS]]) -> Input<'a> = Input::from;
    let _: fn(&'a Vec<[T; COLUMNS]>) -> Input<'a> = Input::from;
    let _: fn(&'a [[T; COLUMNS]; ROWS]) -> Input<'a> = Input::from;
}

fn convert_to_new_rows<'a, P: Into<Points<'a>>>() -> fn(P) -> NewRows<'a> {
    NewRows::from
}

fn what_element_implies<T: Element>(value: T) -> impl Copy + Into<f64> + Send + Sync + 'static {
    value
}

fn what_point_source_implies<S: PointSource>(source: S) -> impl Send + Sync + 'static {
    source
}

/// Callers implement this trait, so it cannot gain a method that has no default, or a supertrait.
struct CallersSource<T>(Array2<T>);

impl<T: Element> PointSource for CallersSource<T> {
    fn points(&self) -> Points<'_> {
        PointSource::points(&self.0)
    }
}
