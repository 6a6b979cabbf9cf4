//! The time that a kernel takes on the card.

use std::sync::Arc;
use std::time::Duration;

use super::card::Card;
use super::driver::Handle;
use crate::model::Result;

struct Event {
    card: Arc<Card>,
    handle: Handle,
}

/// The events before and after a command.
pub(crate) struct Timing([Event; 2]);

impl Event {
    fn record(card: &Arc<Card>, stream: Handle) -> Result<Self> {
        // SAFETY: the pointer is to a live handle.
        let handle = card
            .value("cuEventCreate", |driver, event| unsafe { (driver.cuEventCreate)(event, 0) })?;
        let event = Self { card: card.clone(), handle };
        // SAFETY: the event and the stream are live, and of this card.
        card.call("cuEventRecord", |driver| unsafe { (driver.cuEventRecord)(handle, stream) })?;
        Ok(event)
    }
}

impl Timing {
    pub(super) fn around(
        card: &Arc<Card>,
        stream: Handle,
        enqueue: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        let start = Event::record(card, stream)?;
        enqueue()?;
        Ok(Self([start, Event::record(card, stream)?]))
    }

    /// To be asked once the command has ended.
    pub(crate) fn duration(&self) -> Result<Duration> {
        let [start, end] = &self.0;
        // SAFETY: the pointer is to a live float, and both events are live.
        let milliseconds: f32 = start.card.value("cuEventElapsedTime", |driver, time| unsafe {
            (driver.cuEventElapsedTime)(time, start.handle, end.handle)
        })?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this owns the event.
        self.card.clean_up("cuEventDestroy", |driver| unsafe {
            (driver.cuEventDestroy_v2)(self.handle)
        });
    }
}
