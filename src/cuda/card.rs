//! A card as CUDA knows it, and the gate that every call on it passes.

use std::ffi::CStr;

use super::driver::{Driver, Handle, Status};
use crate::model::Result;
use crate::opencl::{Usage, refuse_after_fork};

/// What tells a card from others, since CUDA and OpenCL number them in different orders.
pub(crate) struct Identity {
    pub uuid: [u8; 16],
    /// Such as `0000:01:00.0`.
    pub pci_address: String,
}

/// Those of CUDA's cards, by their ordinals.
pub(crate) fn identities() -> Result<Vec<Identity>> {
    let (driver, mut count) = (Driver::open()?, 0);
    // SAFETY: the pointer is to a live integer.
    driver.check("cuDeviceGetCount", unsafe { (driver.cuDeviceGetCount)(&mut count) })?;
    let identify = |ordinal| {
        let (device, mut uuid, mut address) = (device(driver, ordinal)?, [0; 16], [0_u8; 32]);
        // SAFETY: the driver gave the device, and both arrays have the room that it is told of.
        unsafe {
            driver.check("cuDeviceGetUuid", (driver.cuDeviceGetUuid)(&mut uuid, device))?;
            let status = (driver.cuDeviceGetPCIBusId)(address.as_mut_ptr().cast(), 31, device);
            driver.check("cuDeviceGetPCIBusId", status)?;
        }
        let address = CStr::from_bytes_until_nul(&address).unwrap_or_default();
        Ok(Identity { uuid, pci_address: address.to_string_lossy().to_lowercase() })
    };
    (0..count).map(identify).collect()
}

fn device(driver: &Driver, ordinal: i32) -> Result<i32> {
    let mut device = 0;
    // SAFETY: the pointer is to a live integer, and the driver checks the ordinal.
    driver.check("cuDeviceGet", unsafe { (driver.cuDeviceGet)(&mut device, ordinal) })?;
    Ok(device)
}

/// A card's primary context, which is the one that PyTorch, CuPy and JAX use.
pub(super) struct Card {
    driver: &'static Driver,
    device: i32,
    context: Handle,
    pub usage: Usage,
}

impl Card {
    pub fn open(ordinal: usize) -> Result<Self> {
        let driver = Driver::open()?;
        let (device, mut context) = (device(driver, ordinal.try_into().unwrap_or(-1))?, 0);
        // SAFETY: the driver gave the device, and the pointer is to a live handle.
        let status = unsafe { (driver.cuDevicePrimaryCtxRetain)(&mut context, device) };
        driver.check("cuDevicePrimaryCtxRetain", status)?;
        Ok(Self { driver, device, context, usage: Usage::default() })
    }

    /// Makes a call in the card's context, and leaves the thread in the context that it had.
    pub fn call(&self, name: &str, call: impl FnOnce(&Driver) -> Status) -> Result<()> {
        refuse_after_fork()?;
        let (driver, mut current) = (self.driver, 0);
        // SAFETY: the pointer is to a live handle.
        driver.check("cuCtxGetCurrent", unsafe { (driver.cuCtxGetCurrent)(&mut current) })?;
        if current == self.context {
            return driver.check(name, call(driver));
        }
        // SAFETY: the context is retained.
        driver.check("cuCtxPushCurrent", unsafe { (driver.cuCtxPushCurrent_v2)(self.context) })?;
        let status = call(driver);
        // SAFETY: the pointer is to a live handle, and the context that is popped was just pushed.
        let popped = unsafe { (driver.cuCtxPopCurrent_v2)(&mut current) };
        driver.check(name, status).and(driver.check("cuCtxPopCurrent", popped))
    }

    /// Makes a call that writes one value through a pointer.
    pub fn value<T: Default>(
        &self,
        name: &str,
        call: impl FnOnce(&Driver, &mut T) -> Status,
    ) -> Result<T> {
        let mut value = T::default();
        self.call(name, |driver| call(driver, &mut value)).map(|()| value)
    }

    /// Makes a call in a destructor. At the process's exit the driver may have shut down already,
    /// so a failure is worth no warning.
    pub fn clean_up(&self, name: &str, call: impl FnOnce(&Driver) -> Status) {
        if let Err(error) = self.call(name, call) {
            log::debug!("{error}");
        }
    }
}

impl Drop for Card {
    fn drop(&mut self) {
        if refuse_after_fork().is_ok() {
            // SAFETY: this gives up the one reference that `open` took.
            unsafe { (self.driver.cuDevicePrimaryCtxRelease_v2)(self.device) };
        }
    }
}
