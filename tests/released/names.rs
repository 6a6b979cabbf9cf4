//! The variants, their names as text, and the constants.

use clknn::{DeviceKind, ErrorKind, Metric, Strategy};

/// A caller may cast a variant to an integer, so its place in the order is pinned too.
macro_rules! assert_order {
    ($variants:expr) => {
        for (place, variant) in $variants.into_iter().enumerate() {
            assert_eq!(variant as usize, place, "{variant:?} has moved; add new variants last");
        }
    };
}

macro_rules! assert_names {
    ($type:ident, $named:expr) => {
        assert_order!($named.map(|(variant, _)| variant));
        for (variant, name) in $named {
            assert_eq!((variant.name(), variant.to_string().as_str()), (name, name));
            assert_eq!(name.parse::<$type>().unwrap(), variant);
            assert!($type::ALL.contains(&variant), "{name} is missing from ALL");
        }
    };
}

#[test]
fn metrics_keep_their_names() {
    let named = [
        (Metric::Euclidean, "euclidean"),
        (Metric::SqEuclidean, "sqeuclidean"),
        (Metric::Cosine, "cosine"),
        (Metric::Dot, "dot"),
        (Metric::Manhattan, "manhattan"),
        (Metric::Chebyshev, "chebyshev"),
        (Metric::Hamming, "hamming"),
        (Metric::Jaccard, "jaccard"),
        (Metric::Haversine, "haversine"),
    ];
    assert_names!(Metric, named);
    assert_eq!(Metric::default(), Metric::Euclidean);
}

#[test]
fn strategies_keep_their_names() {
    let named = [
        (Strategy::Auto, "auto"),
        (Strategy::Exact, "exact"),
        (Strategy::Direct, "direct"),
        (Strategy::Tiled, "tiled"),
        (Strategy::Vector, "vector"),
        (Strategy::Tensor, "tensor"),
        (Strategy::Hopper, "hopper"),
        (Strategy::HopperInt8, "hopper-int8"),
        (Strategy::Vnni, "vnni"),
        (Strategy::Pruned, "pruned"),
        (Strategy::Fused, "fused"),
        (Strategy::Int8, "int8"),
        (Strategy::Pairwise, "pairwise"),
        (Strategy::TensorInt8, "tensor-int8"),
        (Strategy::TiledInt8, "tiled-int8"),
    ];
    assert_names!(Strategy, named);
    assert_eq!(Strategy::default(), Strategy::Auto);
}

#[test]
fn kinds_of_device_keep_their_names() {
    let named = [
        (DeviceKind::DiscreteGpu, "discrete-gpu"),
        (DeviceKind::IntegratedGpu, "integrated-gpu"),
        (DeviceKind::Cpu, "cpu"),
        (DeviceKind::Other, "other"),
        (DeviceKind::Host, "host"),
    ];
    assert_order!(named.map(|(kind, _)| kind));
    for (kind, name) in named {
        assert_eq!(kind.to_string(), name);
    }
}

#[test]
fn kinds_of_error_keep_their_order() {
    assert_order!([
        ErrorKind::InvalidInput,
        ErrorKind::NoDevice,
        ErrorKind::WrongEngine,
        ErrorKind::Unsupported,
        ErrorKind::OutOfMemory,
        ErrorKind::Driver,
        ErrorKind::Cancelled,
        ErrorKind::Io,
    ]);
}

const _: () = assert!(clknn::NO_MATCH == usize::MAX);
const _: () = assert!(clknn::MAX_POINTS >= 4_294_967_294_usize);
const _: () = assert!(clknn::MAX_DIMENSIONS >= 16_777_216_usize);
