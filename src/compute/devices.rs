//! An engine's devices, which `auto` lists and opens only when a search needs them.

use std::sync::{Arc, LazyLock, OnceLock};

use super::accelerator::Accelerator;
use crate::device::{Device, best_device, host_memory};
use crate::model::{DeviceKind, Error, ErrorKind, Result};
use crate::opencl::refuse_after_fork;
use crate::plan::ledger::Account;
use crate::system::in_standard_mode;

#[derive(Clone)]
pub(crate) enum OpenDevice {
    Host,
    Accelerator(Arc<Accelerator>),
}

pub(crate) struct Devices {
    listed: OnceLock<Vec<Device>>,
    opened: OnceLock<Result<Vec<OpenDevice>>>,
    /// Whether the caller left the choice to the library, so that the host may stand in.
    pub is_auto: bool,
    pub memory_limit: Option<u64>,
    /// That of starting them.
    pub account: Account,
    warned: OnceLock<()>,
}

impl OpenDevice {
    pub fn accelerator(&self) -> Option<&Arc<Accelerator>> {
        let Self::Accelerator(accelerator) = self else { return None };
        Some(accelerator)
    }
}

impl Devices {
    /// `None` for the best device, whichever that turns out to be.
    pub fn new(listed: Option<Vec<Device>>, is_auto: bool, memory_limit: Option<u64>) -> Self {
        let (listed, opened) = (listed.map_or_else(OnceLock::new, Into::into), OnceLock::new());
        let (account, warned) = (Account::default(), OnceLock::new());
        Self { listed, opened, is_auto, memory_limit, account, warned }
    }

    /// One that is open already.
    pub fn on(accelerator: Arc<Accelerator>, memory_limit: Option<u64>) -> Self {
        let devices = Self::new(Some(vec![accelerator.device.clone()]), false, memory_limit);
        Self { opened: Ok(vec![OpenDevice::Accelerator(accelerator)]).into(), ..devices }
    }

    /// This loads the drivers, after which a forked child can no longer use them.
    pub fn listed(&self) -> &[Device] {
        self.listed.get_or_init(|| vec![in_standard_mode(best_device)])
    }

    pub fn are_listed(&self) -> bool {
        self.listed.get().is_some()
    }

    /// Starts them if need be. It refuses OpenCL work in a forked child.
    pub fn opened(&self) -> Result<&[OpenDevice]> {
        // A lost thread may hold any lock, so this comes first.
        if self.listed().iter().any(|device| device.kind() != DeviceKind::Host) {
            refuse_after_fork()?;
        }
        let open = |device: &Device| match device.kind() {
            DeviceKind::Host => Ok(OpenDevice::Host),
            _ => Accelerator::new(device.clone(), self.memory_limit)
                .map(|opened| OpenDevice::Accelerator(opened.into()))
                .or_else(|error| self.excuse(error).map(|()| OpenDevice::Host)),
        };
        let open_all = || in_standard_mode(|| self.listed().iter().map(open).collect());
        self.opened.get_or_init(open_all).as_deref().map_err(Clone::clone)
    }

    pub fn have_started(&self) -> bool {
        self.opened.get().is_some()
    }

    /// Those that have started.
    pub fn accelerators(&self) -> impl Iterator<Item = &Arc<Accelerator>> {
        self.opened.get().into_iter().flatten().flatten().filter_map(OpenDevice::accelerator)
    }

    /// The first device, if it is a GPU that this process can use. It may have to ask the drivers.
    pub fn gpu(&self) -> Option<&Device> {
        refuse_after_fork().ok()?;
        let has_failed = self.have_started() && self.accelerators().next().is_none();
        self.listed().first().filter(|device| device.is_gpu() && !has_failed)
    }

    /// The most that the result of a radius search may take.
    pub fn most_result_bytes(&self) -> u64 {
        // Asking the system takes longer than a small search.
        static HALF_OF_MEMORY: LazyLock<u64> =
            LazyLock::new(|| host_memory().map_or(u64::MAX, |all| all / 2));
        self.memory_limit.unwrap_or_else(|| *HALF_OF_MEMORY)
    }

    /// Lets the host answer for `auto`'s device after this failure of it, with a warning the first
    /// time. Any other error is returned.
    pub fn excuse(&self, error: Error) -> Result<()> {
        use ErrorKind::{Driver, NoDevice, OutOfMemory, Unsupported};
        if !self.is_auto || !matches!(error.kind(), Driver | NoDevice | OutOfMemory | Unsupported) {
            return Err(error);
        }
        if self.warned.set(()).is_ok() {
            log::warn!("searching on the host, since {} failed: {error}", self.listed()[0]);
        }
        Ok(())
    }
}
