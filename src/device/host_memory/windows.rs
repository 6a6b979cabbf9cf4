//! Memory on Windows.

use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

use super::allowance::Allowance;

/// The machine's memory in bytes, or 0 where it is not known.
pub(crate) fn physical_memory() -> u64 {
    status().map_or(0, |status| status.ullTotalPhys)
}

/// The machine's memory, and what the process may commit. Windows promises no page that it cannot
/// back, so an allocation past the second fails even while memory is free.
pub(super) fn allowances() -> Vec<Allowance> {
    let Some(status) = status() else { return Vec::new() };
    [(status.ullTotalPhys, status.ullAvailPhys), (status.ullTotalPageFile, status.ullAvailPageFile)]
        .map(|(limit, free)| Allowance { limit, used: limit.saturating_sub(free) })
        .into()
}

fn status() -> Option<MEMORYSTATUSEX> {
    let mut status =
        MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the pointer is to a live struct that states its own size.
    (unsafe { GlobalMemoryStatusEx(&mut status) } != 0).then_some(status)
}
