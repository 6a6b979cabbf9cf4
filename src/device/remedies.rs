//! What a user can do about a missing or broken OpenCL, on each operating system.

pub(super) struct Remedies {
    pub no_loader: &'static str,
    pub no_driver: &'static str,
    pub broken_driver: &'static str,
    /// For a driver that fails when it is asked for its devices.
    pub no_devices: &'static str,
}

pub(super) const REMEDIES: Remedies = if cfg!(windows) {
    ON_WINDOWS
} else if cfg!(target_vendor = "apple") {
    ON_MACOS
} else {
    ON_LINUX
};

const ON_LINUX: Remedies = Remedies {
    no_loader: "Install it (ocl-icd-libopencl1 on Debian and Ubuntu).",
    no_driver: "Install your GPU maker's OpenCL driver, or PoCL to use the processor \
        (pocl-opencl-icd on Debian and Ubuntu).",
    broken_driver: "Remove any broken one from /etc/OpenCL/vendors.",
    no_devices: "Reboot if it was just updated, or reinstall it.",
};

pub(super) const IN_WSL: Remedies = Remedies {
    no_driver: "In WSL, NVIDIA's cards have no OpenCL, and NVIDIA's Linux driver must not be \
        installed, so run clknn in Windows itself to use one. For an AMD or Intel GPU, install its \
        maker's OpenCL runtime for WSL.",
    ..ON_LINUX
};

const ON_WINDOWS: Remedies = Remedies {
    no_loader: "It is OpenCL.dll, which comes with a GPU's driver.",
    no_driver: "Install the display driver from your GPU's maker (NVIDIA, AMD or Intel), which \
        includes OpenCL.",
    broken_driver: "Reinstall your GPU's display driver.",
    ..ON_LINUX
};

pub(super) const ON_MACOS: Remedies = Remedies {
    no_loader: "It is the OpenCL framework, which is part of macOS.",
    no_driver: "There is nothing to install, since macOS has its drivers built in, but a virtual \
        machine may offer no GPU.",
    broken_driver: "They are part of macOS, so restart or update it.",
    no_devices: "That is usual in a virtual machine, which offers no GPU to OpenCL. Elsewhere, \
        restart or update macOS.",
};
