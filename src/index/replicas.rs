//! Checked points, ready to be searched on each of an engine's devices.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::replica::DeviceReplica;
use super::rows::{HostRows, Rows};
use crate::compute::{OpenDevice, Resident};
use crate::device::host_memory_left;
use crate::host::HostShard;
use crate::model::{Clouds, PointSource, Result};

/// An index as one device holds it.
pub(crate) enum Replica {
    Host(Box<HostReplica>),
    Device(DeviceReplica),
}

pub(crate) struct HostReplica {
    pub source: Arc<dyn PointSource>,
    pub shard: HostShard,
}

/// Whether the host can spare so many bytes. Asking the system is slow, so a few are taken on trust.
pub(crate) fn has_room_on_host(bytes: usize) -> bool {
    bytes <= 16 << 20 || host_memory_left().is_none_or(|left| bytes as u64 <= left / 2)
}

/// An index on each device of one side.
pub(crate) struct Replicas {
    pub clouds: Arc<Clouds>,
    pub list: Vec<Replica>,
}

/// A batch of some of the points, and the index of each of its rows.
pub(crate) struct View {
    pub replicas: Replicas,
    pub rows: Vec<u32>,
    /// The same, once results have stayed on the device.
    pub rows_on_device: OnceLock<Resident>,
    /// If it is kept for labels, that of each cloud, in order. The last cloud has none, and is empty.
    pub labels: Vec<u32>,
}

impl Replicas {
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

    /// Whether all the points can be had without a copy.
    pub fn has_points_at_hand(&self) -> bool {
        match &self.list[..] {
            [Replica::Device(replica)] if replica.sole_shard().is_some() => true,
            [Replica::Device(replica), ..] => replica.originals.is_some() || replica.is_streamed(),
            _ => true,
        }
    }

    pub fn devices(&self) -> Vec<OpenDevice> {
        let device_of = |replica: &Replica| match replica {
            Replica::Host(_) => OpenDevice::Host,
            Replica::Device(own) => OpenDevice::Accelerator(own.accelerator.clone()),
        };
        self.list.iter().map(device_of).collect()
    }

    pub fn is_streamed(&self) -> bool {
        self.list.iter().any(|one| matches!(one, Replica::Device(one) if one.is_streamed()))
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
