//! An index's points as the routes see them: on the engine's devices, on the host in their place, or both.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use super::build::{Blueprint, build_replicas};
use super::costs::Machine;
use super::selections::Selections;
use crate::compute::{Devices, OpenDevice};
use crate::index::{HostRows, Replicas, Rows};
use crate::model::{ElementType, Report, Result, Space, Strategy};
use crate::plan::ledger::Account;
use crate::plan::{Load, link};
use crate::system::lock;

/// Until a device has started, points up to this size are copied on the host, in case their searches
/// turn out to be small.
const MOST_BYTES_COPIED_IN_CASE: usize = 64 << 20;

pub(crate) struct Corpus {
    pub devices: Arc<Devices>,
    pub space: Space,
    pub element: ElementType,
    pub blueprint: Blueprint,
    /// The points, unless they went to the devices at once and are kept nowhere else.
    source: Option<Rows<'static>>,
    /// The host's replica, if the host may answer in the devices' place.
    pub standby: Option<Replicas>,
    /// The devices' replicas, and what has been lost for want of them.
    pub copy: OnceLock<Replicas>,
    pub(super) account: Account,
    copying: Mutex<()>,
    pub selections: Selections,
}

impl Corpus {
    /// The points have been prepared. Unless the index is kept, nothing is built before its search.
    pub fn new(
        devices: Arc<Devices>,
        mut points: Rows<'_>,
        (space, blueprint): (Space, Blueprint),
        may_stand_by: bool,
    ) -> Result<Self> {
        let (element, report) = (points.element(), &mut Report::for_times());
        let load = blueprint.expected_load(space, element);
        let Rows::Host(rows) = &points else {
            return Self::on_devices(devices, points, (blueprint, load));
        };
        if !may_stand_by || blueprint.strategy != Strategy::Auto {
            return Self::on_devices(devices, points, (blueprint, load));
        }
        let is_shared = matches!(rows, HostRows::Shared(..));
        let is_small = points.rows() * rows.points().row_bytes() <= MOST_BYTES_COPIED_IN_CASE;
        let can_wait = !blueprint.is_kept || !devices.have_started() && (is_shared || is_small);
        let mut copy = None;
        if !can_wait && suits_gpu(&devices, load) {
            let build = |opened| build_replicas(opened, points.clone(), (&blueprint, load), report);
            let built = devices.opened().and_then(build).map(Some);
            copy = built.or_else(|error| devices.excuse(error).map(|()| None))?;
        }
        if copy.is_some() && !is_shared {
            return Ok(Self::with(devices, (blueprint, load), None, None, copy));
        }
        let source = points.keep()?;
        let standby = build_replicas(&[OpenDevice::Host], points, (&blueprint, load), report)?;
        Ok(Self::with(devices, (blueprint, load), Some(source), Some(standby), copy))
    }

    fn on_devices(
        devices: Arc<Devices>,
        mut points: Rows<'_>,
        (blueprint, load): (Blueprint, Load),
    ) -> Result<Self> {
        let (opened, report) = (devices.opened()?, &mut Report::for_times());
        if !blueprint.is_kept {
            return Ok(Self::with(devices, (blueprint, load), Some(points.keep()?), None, None));
        }
        let copy = build_replicas(opened, points, (&blueprint, load), report)?;
        log::debug!("the build's kernels took {:?}", report.kernel_times());
        Ok(Self::with(devices, (blueprint, load), None, None, Some(copy)))
    }

    fn with(
        devices: Arc<Devices>,
        (blueprint, Load { space, element, .. }): (Blueprint, Load),
        source: Option<Rows<'static>>,
        standby: Option<Replicas>,
        copy: Option<Replicas>,
    ) -> Self {
        let (copy, (account, copying, selections)) =
            (copy.map_or_else(OnceLock::new, Into::into), Default::default());
        Self {
            devices,
            space,
            element,
            blueprint,
            source,
            standby,
            copy,
            account,
            copying,
            selections,
        }
    }

    /// A range of the points, as they are stored.
    pub fn points(&self, range: Range<usize>) -> Result<Rows<'static>> {
        match (&self.source, self.copy.get()) {
            (Some(source), _) => source.slice(range),
            (None, Some(copy)) => self.devices.opened().and_then(|_| copy.points(range)),
            (None, None) => unreachable!("the points are somewhere"),
        }
    }

    /// What a search of so many queries for the k nearest takes on its device, with no filter.
    pub fn seconds_on_device(&self, queries: usize, k: usize) -> Result<f64> {
        let load = Load { queries, k, ..self.blueprint.expected_load(self.space, self.element) };
        Ok(Machine::of(&self.devices.opened()?[0]).cost(load, false, true).searching)
    }

    /// The points before the devices have them.
    pub(super) fn source(&self) -> Option<&Rows<'static>> {
        self.source.as_ref()
    }

    /// The devices' replicas, which this builds if need be. `load` is that of the search which needs them,
    /// and one that `has_lists` needs nothing but the points.
    pub(super) fn copied(
        &self,
        (load, has_lists): (impl FnOnce() -> Load, bool),
        report: &mut Report,
    ) -> Result<&Replicas> {
        let opened = self.devices.opened()?;
        if let Some(copy) = self.copy.get() {
            return Ok(copy);
        }
        // Threads that each made a copy might not find room for them all.
        let _turn = lock(&self.copying);
        if let (None, Some(source)) = (self.copy.get(), &self.source) {
            let mut blueprint = self.blueprint.clone();
            if has_lists && !blueprint.is_kept {
                blueprint.strategy = Strategy::Exact;
            }
            let built = build_replicas(opened, source.clone(), (&blueprint, load()), report);
            let _ = self.copy.set(built.inspect_err(|_| self.account.reset())?);
        }
        Ok(self.copy.get().expect("the points are somewhere"))
    }
}

/// Whether a GPU would be done with the build and one such search before the host.
fn suits_gpu(devices: &Devices, load: Load) -> bool {
    let on_host = Machine::Host.cost(load, false, false).in_all();
    let least = link::upload_seconds(&load) + link::transit_seconds(&load);
    let on_gpu = |gpu| least + Machine::unopened(gpu).cost(load, false, false).in_all();
    least < on_host && devices.gpu().is_some_and(|gpu| on_gpu(gpu) < on_host)
}
