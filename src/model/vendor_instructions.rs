//! The instructions of a GPU's own vendor that its kernels may use.

/// A matrix instruction, by the architecture that brought its layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MatrixUnit {
    /// `mma.sync` of compute capability 7.5.
    Turing,
    /// `mma.sync` and `cp.async`, from compute capability 8.0 on.
    Ampere,
    Rdna3,
    Rdna4,
    Cdna2,
    Cdna3,
    /// XMX in sub-groups of 8, and of 16.
    Xmx8,
    Xmx16,
    /// No card has it. It is a model that needs no sub-groups.
    Plain,
}

impl MatrixUnit {
    /// Each with its name in `CLKNN_EMULATE`.
    pub const NAMED: [(&str, Self); 9] = [
        ("turing", Self::Turing),
        ("ampere", Self::Ampere),
        ("rdna3", Self::Rdna3),
        ("rdna4", Self::Rdna4),
        ("cdna2", Self::Cdna2),
        ("cdna3", Self::Cdna3),
        ("xmx8", Self::Xmx8),
        ("xmx16", Self::Xmx16),
        ("plain", Self::Plain),
    ];
}

/// An instruction that adds up four products of signed bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ByteDot {
    /// NVIDIA's.
    Dp4a,
    /// AMD's, before RDNA3 and from then on.
    Sdot4,
    Sudot4,
    /// Plain arithmetic, which Intel's compiler turns into its own instruction.
    Plain,
}

/// `device/architectures.rs` knows which cards have which.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct VendorInstructions {
    pub matrix: Option<MatrixUnit>,
    pub dot: Option<ByteDot>,
    /// Hopper's `wgmma` and bulk copies.
    pub wgmma: bool,
    /// Hopper's matrix instruction in f64.
    pub doubles: bool,
    /// Whether a software model stands in for the matrix instruction, as in tests.
    pub is_modelled: bool,
}
