//! The devices under test. Tests share one engine for each, since building kernels is slow.

use std::fmt;
use std::sync::LazyLock;

use clknn::{Device, DeviceKind, Engine, Selector, Strategy};

pub struct Target {
    pub engine: Engine,
    pub strategies: Vec<Strategy>,
}

impl Target {
    pub fn new(engine: Engine) -> Self {
        Self { strategies: engine.strategies(), engine }
    }

    pub fn device(&self) -> &Device {
        &self.engine.devices()[0]
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |device: &Device| format!("{} {device}", device.selector());
        f.write_str(&self.engine.devices().iter().map(name).collect::<Vec<_>>().join(" + "))
    }
}

fn chosen_devices() -> Vec<Device> {
    if std::env::var("CLKNN_DEVICE").is_ok_and(|text| !text.trim().is_empty()) {
        return Engine::new(Selector::from_env().unwrap()).unwrap().devices().to_vec();
    }
    clknn::devices().into_iter().filter(|device| device.unusable_reason().is_none()).collect()
}

pub fn targets() -> &'static [Target] {
    static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(|| {
        let open = |device: &Device| Target::new(Engine::new(device.selector()).unwrap());
        chosen_devices().iter().map(open).collect()
    });
    &TARGETS
}

/// The targets but `host`. It fails if there is none, so that no loop over them passes emptily.
pub fn opencl_targets() -> Vec<&'static Target> {
    let is_opencl = |target: &&Target| target.device().kind() != DeviceKind::Host;
    let found: Vec<_> = targets().iter().filter(is_opencl).collect();
    assert!(!found.is_empty(), "this test needs an OpenCL device: {:?}", clknn::device_hints());
    found
}
