use std::thread;

use super::*;
use crate::opencl::faults::{Faults, OUT_OF_MEMORY, OUT_OF_RESOURCES, UNKNOWN_STATUS};

/// Uses every part of the runtime, to turn 1, 2 into 11, 12.
fn workout(context: &Context) -> Result<Vec<u32>> {
    let queue = context.queue()?;
    let program = context.program(&source("add.cl", ADD))?;
    let buffer = upload(context, &queue, &[1, 2])?;
    let event = queue.launch(&program, "add", row(2), &[(&buffer).into(), 10_u32.into()])?;
    event.wait().and_then(|()| event.duration())?;
    let pinned = queue.start_read(&buffer, 0, context.pinned(8)?, 8)?.wait()?;
    queue.start_write(&buffer, 0, pinned, 8)?.wait()?;
    queue.wait()?;
    download(&queue, &buffer)
}

#[test]
fn any_call_can_fail_with_no_leak_and_no_lasting_harm() {
    let (faults, device) = (Faults::watch(), device());
    assert_eq!(workout(&context()).unwrap(), [11, 12]);
    let statuses = [
        (OUT_OF_MEMORY, ErrorKind::OutOfMemory, "CL_MEM_OBJECT_ALLOCATION_FAILURE (-4)"),
        (OUT_OF_RESOURCES, ErrorKind::Driver, "CL_OUT_OF_RESOURCES (-5)"),
        (UNKNOWN_STATUS, ErrorKind::Driver, "an unknown status (-9999)"),
    ];
    let calls = faults.calls();
    assert!(calls > 25, "only {calls} calls were counted");

    for (call, (status, kind, words)) in (0..calls).zip(statuses.into_iter().cycle()) {
        faults.fail_call(call, status);
        let context = open(&device);
        let outcome = context.as_ref().map_err(Error::clone).and_then(workout);
        let [failed] = faults.disarm()[..] else { panic!("call {call} was never made") };
        assert_fails(outcome, kind, &format!("{failed} failed with {words}"));
        if let Ok(context) = context {
            assert_eq!(workout(&context).unwrap(), [11, 12], "after {failed} failed");
            assert_eq!(context.allocated_bytes(), 0);
        }
        assert_eq!(faults.live_objects(), 0, "after {failed} failed");
    }
}

#[test]
fn faults_follow_the_context_to_other_threads_and_spare_other_contexts() {
    let spared = context();
    let faults = Faults::watch();
    let context = context();
    faults.fail_allocations_over(100, OUT_OF_MEMORY);
    thread::scope(|scope| {
        scope.spawn(|| {
            assert_fails(context.buffer(101), ErrorKind::OutOfMemory, "clCreateBuffer");
            assert_fails(context.pinned(101), ErrorKind::OutOfMemory, "clCreateBuffer");
        });
    });
    spared.buffer(101).unwrap();

    let before = faults.live_objects();
    let _small = context.buffer(100).unwrap();
    assert_eq!(faults.live_objects(), before + 1);
}

#[cfg(unix)]
#[test]
fn a_forked_child_gets_errors_and_the_host() {
    let (device, context) = (device(), context());
    workout(&context).unwrap();
    let (queue, pinned) = (context.queue().unwrap(), context.pinned(8).unwrap());

    // SAFETY: the child runs only the block below, which takes no lock but the allocator's.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: it sets a timer, whose signal ends a child that hangs.
        unsafe { libc::alarm(20) };
        let errors = [
            open(&device).err(),
            context.buffer(1).err(),
            context.program(&source("add.cl", ADD)).err(),
            queue.wait().err(),
        ];
        let refused = errors.map(|error| error.is_some_and(|e| e.to_string().contains("forked")));
        let only_host = crate::devices().iter().all(|device| device.kind() == DeviceKind::Host);
        drop((pinned, queue, context));
        // SAFETY: it ends the child without returning to its copy of the test harness.
        unsafe { libc::_exit(i32::from(refused.contains(&false) || !only_host)) };
    }
    let mut status = -1;
    // SAFETY: `status` outlives the call.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    assert_eq!(status, 0);
    assert_eq!(workout(&context).unwrap(), [11, 12]);
}
