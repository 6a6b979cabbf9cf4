use super::*;

#[test]
fn copies_honour_offsets() {
    let context = context();
    let queue = context.queue().unwrap();
    let buffer = upload(&context, &queue, &[1, 2, 3, 4]).unwrap();
    queue.write(&buffer, 4, cast_slice(&[20_u32, 30])).unwrap();
    let mut tail = [0_u32; 2];
    queue.read(&buffer, 8, cast_slice_mut(&mut tail)).unwrap();
    assert_eq!(tail, [30, 4]);
}

#[test]
fn transfers_move_only_the_bytes_asked_for() {
    let context = context();
    let queue = context.queue().unwrap();
    let buffer = upload(&context, &queue, &[1, 2, 3]).unwrap();
    let mut pinned = context.pinned(16).unwrap();
    assert_eq!(*pinned, [0; 16]);
    assert_eq!(pinned.as_ptr().addr() % 16, 0);
    cast_slice_mut(&mut pinned).copy_from_slice(&[7_u32, 8, 9, 10]);

    let pinned = queue.start_write(&buffer, 4, pinned, 4).unwrap().wait().unwrap();
    let pinned = queue.start_read(&buffer, 0, pinned, 12).unwrap().wait().unwrap();
    assert_eq!(cast_slice::<u8, u32>(&pinned), [1, 7, 3, 10]);
}

#[test]
fn a_dropped_transfer_still_completes() {
    const BYTES: usize = 8 << 20;
    let context = context();
    let (queue, buffer) = (context.queue().unwrap(), context.buffer(BYTES).unwrap());
    let mut pinned = context.pinned(BYTES).unwrap();
    pinned.fill(1);
    drop(queue.start_write(&buffer, 0, pinned, BYTES).unwrap());
    let values = download(&context.queue().unwrap(), &buffer).unwrap();
    assert!(values.iter().all(|&value| value == 0x0101_0101));
}

#[test]
fn empty_sizes_are_allowed() {
    let context = context();
    let (queue, buffer) = (context.queue().unwrap(), context.buffer(0).unwrap());
    queue.write(&buffer, 0, &[]).unwrap();
    assert!(download(&queue, &buffer).unwrap().is_empty());
    let pinned = queue.start_write(&buffer, 0, context.pinned(0).unwrap(), 0).unwrap();
    assert!(pinned.wait().unwrap().is_empty());
}

#[test]
fn overruns_are_refused() {
    let context = context();
    let (queue, buffer) = (context.queue().unwrap(), context.buffer(8).unwrap());
    let pinned = |bytes| context.pinned(bytes).unwrap();
    let invalid = ErrorKind::InvalidInput;
    assert_fails(queue.write(&buffer, 1, &[0; 8]), invalid, "8 bytes at offset 1");
    assert_fails(queue.read(&buffer, usize::MAX, &mut [0; 2]), invalid, "a buffer of 8");
    assert_fails(queue.start_write(&buffer, 0, pinned(16), 9), invalid, "a buffer of 8");
    assert_fails(queue.start_read(&buffer, 0, pinned(4), 8), invalid, "pinned memory of 4");
}

#[test]
fn an_oversized_buffer_is_out_of_memory() {
    let too_large = device().limits().max_buffer as usize + 1;
    let context = context();
    assert_fails(context.buffer(too_large), ErrorKind::OutOfMemory, "limit");
    assert_fails(context.pinned(too_large), ErrorKind::OutOfMemory, "limit");
    assert_eq!(context.peak_bytes(), 0);
}

#[test]
fn usage_follows_the_live_buffers() {
    let context = context();
    let (first, _second) = (context.buffer(100).unwrap(), context.buffer(20).unwrap());
    drop(first);
    let (_third, _pinned) = (context.buffer(3).unwrap(), context.pinned(1000).unwrap());
    assert_eq!((context.allocated_bytes(), context.peak_bytes()), (23, 120));
}

#[test]
fn objects_outlive_their_context() {
    let context = context();
    let queue = context.queue().unwrap();
    let (buffer, pinned) = (upload(&context, &queue, &[5]).unwrap(), context.pinned(4).unwrap());
    drop(context);
    let pinned = queue.start_read(&buffer, 0, pinned, 4).unwrap().wait().unwrap();
    assert_eq!(cast_slice::<u8, u32>(&pinned), [5]);
}
