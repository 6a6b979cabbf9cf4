//! What a search would take on the host or on a device, before anything is built for it.

use crate::compute::OpenDevice;
use crate::device::Device;
use crate::host::{HostShard, plan_for};
use crate::model::{Clouds, Finisher, Limits};
use crate::plan::ledger::{Offer, cheapest, fastest};
use crate::plan::{Budget, Load, MemoryPlan, listing_seconds};
use crate::strategy::{Estimating, offers_afresh};

/// A device's memory is the caller's too, so a kept view takes at most one of so many parts of it, or else so many bytes.
const KEPT_PARTS: u64 = 16;
const KEPT_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy)]
pub(super) enum Machine<'a> {
    Host,
    Device(&'a Limits, Budget),
}

/// In seconds.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub searching: f64,
    pub building: f64,
}

impl Cost {
    fn of_best<W: Copy>(offers: &[Offer<'_, W>], is_kept: bool) -> Self {
        let best = if is_kept { fastest(offers) } else { cheapest(offers) };
        best.map_or(Self { searching: f64::INFINITY, building: 0.0 }, |best| Self {
            searching: best.seconds,
            building: best.price() - best.seconds,
        })
    }

    pub fn in_all(self) -> f64 {
        self.searching + self.building
    }
}

impl<'a> Machine<'a> {
    pub fn of(device: &'a OpenDevice) -> Self {
        device.accelerator().map_or(Self::Host, |own| Self::Device(own.limits(), own.budget()))
    }

    pub fn unopened(device: &'a Device) -> Self {
        let limits = device.limits();
        let memory = MemoryPlan::new(limits, None, None).expect("only a caller's limit is refused");
        Self::Device(limits, memory.budget(limits, 1))
    }

    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Device(limits, _) if !limits.is_cpu())
    }

    /// The seconds of a search in which each query meets so many listed rows.
    pub fn listing_seconds(self, load: Load, width: usize) -> f64 {
        match self {
            Self::Device(limits, _) if Finisher::of(limits) == Finisher::Device => {
                listing_seconds(limits, &load, width)
            }
            _ => plan_for(load, false).listing_seconds(width),
        }
    }

    /// Whether it may keep a copy of so many bytes of the points. The host is asked only when the copy is due.
    pub fn may_keep(self, bytes: f64) -> bool {
        match self {
            Self::Host => true,
            Self::Device(limits, _) => bytes <= (limits.memory / KEPT_PARTS).max(KEPT_BYTES) as f64,
        }
    }

    /// That of the strategy which would be done first with its building, or if the index `is_kept`,
    /// without it.
    pub fn cost(self, load: Load, has_filters: bool, is_kept: bool) -> Cost {
        match self {
            Self::Host => {
                let bare = HostShard::new(load.space, &Clouds::single(0), 0..0, |_| true);
                Cost::of_best(&bare.offers(&plan_for(load, has_filters), true, |_| true), is_kept)
            }
            Self::Device(limits, budget) => {
                let estimating = Estimating::ordinary(limits, budget, load);
                Cost::of_best(&offers_afresh(&estimating, is_kept, &[]), is_kept)
            }
        }
    }
}
