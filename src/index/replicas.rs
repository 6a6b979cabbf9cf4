//! Checked points, ready to be searched on each of an engine's devices.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

use super::replica::DeviceReplica;
use super::rows::{HostRows, Rows};
use crate::compute::OpenDevice;
use crate::device::{Device, host_memory_left};
use crate::host::{Cell, HostShard, Survey};
use crate::model::{Clouds, PointSource, Result, Space};

/// An index as one device holds it.
pub(crate) enum Replica {
    Host(Box<HostReplica>),
    Device(DeviceReplica),
}

pub(crate) struct HostReplica {
    pub device: Device,
    /// The device's, for reports.
    pub name: String,
    pub source: Arc<dyn PointSource>,
    pub shard: HostShard,
}

/// Whether the host can spare so many bytes. Asking the system is slow, so a few are taken on trust.
pub(crate) fn has_room_on_host(bytes: usize) -> bool {
    bytes <= 16 << 20 || host_memory_left().is_none_or(|left| bytes as u64 <= left / 2)
}

pub(crate) struct Replicas {
    pub space: Space,
    pub clouds: Arc<Clouds>,
    pub list: Vec<Replica>,
    /// What long searches have learned of awkward points, and built for them.
    pub survey: OnceLock<Survey>,
    pub recentred: OnceLock<Option<Box<Recentred>>>,
    /// The microseconds of the searches in which many queries stepped down.
    pub struggled_for: AtomicU64,
    /// The points' labels in the latest search by `same_label`.
    pub labelling: Mutex<Option<Arc<Labelling>>>,
}

/// A batch of some of the points, and the index of each of its rows.
pub(crate) struct Gathered {
    pub replicas: Replicas,
    pub rows: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Labelling {
    pub labels: Vec<u32>,
    /// What searches have lost for want of `by_label`, which is `None` if it found no room.
    pub lost_micros: AtomicU64,
    pub by_label: OnceLock<Option<ByLabel>>,
}

/// All the points, with a cloud for each of the ascending labels and then an empty one.
pub(crate) struct ByLabel {
    pub distinct: Vec<u32>,
    pub gathered: Gathered,
}

/// A second index of the same points: a batch with a cloud for each cell, seen from its centre.
pub(crate) struct Recentred {
    pub replicas: Replicas,
    pub cells: Vec<Cell>,
    /// The index of each of its rows, and the points as they were.
    pub rows: Vec<u32>,
    pub originals: Arc<dyn PointSource>,
    /// Set once it has left most of a search's queries without an answer.
    pub has_failed: AtomicBool,
}

impl Replicas {
    pub fn new(space: Space, clouds: Arc<Clouds>, list: Vec<Replica>) -> Self {
        let (survey, recentred, struggled_for, labelling) = Default::default();
        Self { space, clouds, list, survey, recentred, struggled_for, labelling }
    }

    /// A range of the points, as they are stored.
    pub fn points(&self, range: Range<usize>) -> Result<Rows<'static>> {
        match &self.list[..] {
            [Replica::Host(replica), ..] => {
                Ok(Rows::Host(HostRows::Shared(replica.source.clone(), range)))
            }
            [Replica::Device(replica)] => replica.points(range),
            // The other devices cannot read this one's buffers.
            [Replica::Device(replica), ..] => Ok(replica.points(range)?.share()?.into()),
            [] => unreachable!("an engine has a device"),
        }
    }

    /// All the points, if they can be had without a copy.
    pub fn points_at_hand(&self) -> Option<Rows<'static>> {
        let is_at_hand = match &self.list[..] {
            [Replica::Device(replica)] if replica.sole_shard().is_some() => true,
            [Replica::Device(replica), ..] => replica.originals.is_some() || replica.is_streamed(),
            _ => true,
        };
        is_at_hand.then(|| self.points(0..self.clouds.total_rows()).ok()).flatten()
    }

    pub fn devices(&self) -> Vec<OpenDevice> {
        let device_of = |replica: &Replica| match replica {
            Replica::Host(host) => OpenDevice { device: host.device.clone(), accelerator: None },
            Replica::Device(DeviceReplica { accelerator, .. }) => {
                let device = accelerator.device.clone();
                OpenDevice { device, accelerator: Some(accelerator.clone()) }
            }
        };
        self.list.iter().map(device_of).collect()
    }

    pub fn is_forced(&self) -> bool {
        match &self.list[0] {
            Replica::Host(replica) => replica.shard.is_forced(),
            Replica::Device(replica) => replica.design.is_forced,
        }
    }

    /// The one replica, if it can answer for this k without the host.
    pub fn sole_replica(&self, k: usize) -> Option<&DeviceReplica> {
        match &self.list[..] {
            [Replica::Device(replica)] if replica.sole_shard()?.points.count() >= k => {
                Some(replica)
            }
            _ => None,
        }
    }
}
