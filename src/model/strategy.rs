//! The names of the strategies. `strategy/` has a folder for each.

use super::names::named_enum;

named_enum! {
    /// A way to find the candidates that f64 then ranks. It changes the speed, never the answer.
    Strategy, "strategy" {
        /// The fastest that suits the device and the shape.
        #[default]
        Auto = "auto",
        /// Every pair in f64.
        Exact = "exact",
        /// Plain f32 differences, on any device. `host` counts differing bits with it too.
        Direct = "direct",
        /// Register-tiled f32 sums, for any GPU.
        Tiled = "tiled",
        /// f32 sums in wide vectors, for CPU devices and `host`.
        Vector = "vector",
        /// f16 on the matrix units of NVIDIA, AMD and Intel GPUs.
        Tensor = "tensor",
        /// f16 on the tensor cores of NVIDIA GPUs of compute capability 9.0.
        Hopper = "hopper",
        /// int8 on the same tensor cores.
        HopperInt8 = "hopper-int8",
        /// int8 on CPU devices with AVX-512 VNNI.
        Vnni = "vnni",
        /// A tree of boxes that skips most points, for few dimensions, on any device.
        Pruned = "pruned",
        /// Distance, select and finish in one f32 kernel, for small clouds on a device with fp64.
        Fused = "fused",
        /// int8 on `host`, with the best instructions that the processor has.
        Int8 = "int8",
        /// Every pair in f64, in tiles, for small clouds or a k near their size on a GPU with fp64.
        Pairwise = "pairwise",
        /// int8 on the matrix units of NVIDIA, AMD and Intel GPUs.
        TensorInt8 = "tensor-int8",
        /// Register-tiled int8 sums, for GPUs that add up four products of bytes at once.
        TiledInt8 = "tiled-int8",
        /// f16 on matrix units, straight from the caller's rows, for a small k on a GPU with fp64.
        TensorFused = "tensor-fused",
    }
}
