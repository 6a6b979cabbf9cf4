//! The devices under test. Tests share one engine for each, since building kernels is slow.

use std::fmt;
use std::sync::LazyLock;

use clknn::ndarray::array;
use clknn::{Device, DeviceKind, Engine, ErrorKind, Hook, Selector, Strategy};

use super::assert_error;

pub struct Target {
    pub engine: Engine,
    pub strategies: Vec<Strategy>,
}

impl Target {
    pub fn new(engine: Engine) -> Self {
        // Asking the engine builds every strategy's scan. One that is named and does not work fails its cases.
        let strategies = match std::env::var("CLKNN_TEST_ONLY") {
            Ok(only) => only.split(',').map(|name| name.parse().unwrap()).collect(),
            Err(_) => engine.strategies(),
        };
        Self { strategies, engine }
    }

    pub fn device(&self) -> &Device {
        &self.engine.devices()[0]
    }

    pub fn runs_hooks(&self) -> bool {
        let has_hooks = |device: &Device| device.kind() != DeviceKind::Host && device.has_fp64();
        self.engine.devices().iter().all(has_hooks)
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

/// Whether `CLKNN_TEST_ONLY` has named the only strategies to run.
pub fn is_held_to_strategies() -> bool {
    std::env::var_os("CLKNN_TEST_ONLY").is_some()
}

/// What a user gets who names no device and no strategy.
pub fn default_target() -> Option<&'static Target> {
    static TARGET: LazyLock<Target> = LazyLock::new(|| Target {
        engine: Engine::new(Selector::default()).unwrap(),
        strategies: Vec::new(),
    });
    (!is_held_to_strategies()).then(|| &*TARGET)
}

/// The targets but `host`. It fails if there is none, so that no loop over them passes emptily.
pub fn opencl_targets() -> Vec<&'static Target> {
    let is_opencl = |target: &&Target| target.device().kind() != DeviceKind::Host;
    let found: Vec<_> = targets().iter().filter(is_opencl).collect();
    assert!(!found.is_empty(), "this test needs an OpenCL device: {:?}", clknn::device_hints());
    found
}

/// The targets that run hooks. Each of the others must refuse one, so that no test passes emptily.
pub fn hook_targets() -> Vec<&'static Target> {
    let (able, unable): (Vec<_>, Vec<_>) = targets().iter().partition(|each| each.runs_hooks());
    // SAFETY: it reads no data.
    let hook = unsafe { Hook::new("return 0;") };
    for target in unable {
        let index = target.engine.index(&array![[0_f32], [1.0]]).build().unwrap();
        for query in [index.query_self().pre_hook(&hook), index.query_self().post_hook(&hook)] {
            assert_error(query.nearest(1), ErrorKind::Unsupported, &["hook", "fp64"]);
        }
    }
    able
}

pub const MIB: u64 = 1 << 20;

/// Gives `check` a new engine on each device, whose peak must then be within the limit.
#[track_caller]
pub fn under_limit(limit: u64, mut check: impl FnMut(&Target)) {
    for unlimited in opencl_targets() {
        let builder = Engine::builder(unlimited.device().selector()).memory_limit(limit);
        let strategies = unlimited.strategies.clone();
        let target = Target { engine: builder.build().unwrap(), strategies };
        check(&target);
        let peak = target.engine.peak_memory();
        assert!((1..=limit).contains(&peak), "{target} held {peak} bytes of {limit} allowed");
    }
}
