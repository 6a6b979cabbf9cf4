//! This layer on a real driver: the device that `CLKNN_DEVICE` names, or else `auto`'s.

mod failures;
mod launches;
mod memory;
mod programs;

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Buffer, Context, Grid, Queue, Source};
use crate::{Device, DeviceKind, Error, ErrorKind, Result, Selector};

pub(super) const ADD: &str = "
kernel void add(global uint *values, uint amount) {
    values[get_global_id(0)] += amount;
}";

fn device() -> Device {
    let device = Selector::from_env().unwrap().resolve().unwrap().remove(0);
    assert_ne!(device.kind(), DeviceKind::Host, "this test needs an OpenCL device, such as PoCL");
    device
}

pub(super) fn context() -> Context {
    open(&device()).unwrap()
}

fn open(device: &Device) -> Result<Context> {
    Context::new(device.usable_id()?, device.limits())
}

pub(super) fn source(name: &'static str, text: &'static str) -> Source {
    Source { files: vec![(name, text)], ..Source::default() }
}

/// Groups of one, which every device allows.
fn row(items: usize) -> Grid {
    Grid { groups: [items, 1], group_size: 1 }
}

fn upload(context: &Context, queue: &Queue, values: &[u32]) -> Result<Buffer> {
    let buffer = context.buffer(size_of_val(values))?;
    queue.write(&buffer, 0, cast_slice(values))?;
    Ok(buffer)
}

fn download(queue: &Queue, buffer: &Buffer) -> Result<Vec<u32>> {
    let mut values = vec![0; buffer.bytes() / size_of::<u32>()];
    queue.read(buffer, 0, cast_slice_mut(&mut values))?;
    Ok(values)
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, kind: ErrorKind, words: &str) -> Error {
    let Err(error) = result else { panic!("expected an error that says {words:?}") };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{error}");
    error
}

#[test]
fn objects_can_cross_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(Context, Queue, Buffer, super::Pinned, super::Program, super::Event)>();
    let (context, values) = (context(), [1, 2]);
    let queue = context.queue().unwrap();
    let buffer = upload(&context, &queue, &values).unwrap();
    let transfer = queue.start_read(&buffer, 0, context.pinned(8).unwrap(), 8).unwrap();
    let pinned = std::thread::spawn(|| transfer.wait()).join().unwrap().unwrap();
    assert_eq!(cast_slice::<u8, u32>(&pinned), values);
}

#[test]
fn the_host_has_no_context() {
    let host = crate::devices().pop().unwrap();
    assert_fails(open(&host), ErrorKind::NoDevice, "not an OpenCL device");
}
