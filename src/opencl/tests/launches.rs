use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use super::*;
use crate::opencl::Arg;

#[test]
fn every_kind_of_argument_arrives() {
    let text = "
        kernel void echo(global uint *out, uint a, ulong b, float c, float8 d) {
            out[0] = a; out[1] = b >> 32; out[2] = c; out[3] = d.s0; out[4] = d.s7;
        }";
    let context = context();
    let (queue, out) = (context.queue().unwrap(), context.buffer(20).unwrap());
    let program = context.program(&source("echo.cl", text)).unwrap();
    let wide = [4.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 5.0];
    let args = [(&out).into(), 1_u32.into(), (2_u64 << 32).into(), 3.0.into(), wide.into()];
    let event = queue.launch(&program, "echo", row(1), &args).unwrap();
    event.wait().unwrap();
    assert!(event.duration().unwrap() < Duration::from_secs(60));
    assert_eq!(download(&queue, &out).unwrap(), [1, 2, 3, 4, 5]);
}

#[test]
fn the_grid_is_rows_of_groups() {
    let text = "
        kernel void shape(global uint *out) {
            if (get_global_id(0) + get_global_id(1) > 0) return;
            for (int i = 0; i < 2; i++) { out[i] = get_num_groups(i); out[2 + i] = get_local_size(i); }
        }";
    let context = context();
    let (queue, out) = (context.queue().unwrap(), context.buffer(16).unwrap());
    let program = context.program(&source("shape.cl", text)).unwrap();
    let group_size = program.group_limit("shape").unwrap().min(4);
    queue.launch(&program, "shape", Grid { groups: [3, 5], group_size }, &[(&out).into()]).unwrap();
    assert_eq!(download(&queue, &out).unwrap(), [3, 5, group_size as u32, 1]);
}

#[test]
fn bad_launches_are_refused_and_harm_nothing() {
    let context = context();
    let queue = context.queue().unwrap();
    let program = context.program(&source("add.cl", ADD)).unwrap();
    let buffer = upload(&context, &queue, &[1]).unwrap();
    let args = [Arg::Buffer(&buffer), Arg::U32(1)];
    let launch =
        |groups, group_size| queue.launch(&program, "add", Grid { groups, group_size }, &args);

    let invalid = ErrorKind::InvalidInput;
    assert_fails(queue.launch(&program, "add", row(1), &args[..1]), invalid, "2 arguments, not 1");
    for (groups, group_size) in [([0, 1], 1), ([1, 0], 1), ([1, 1], 0), ([usize::MAX, 1], 2)] {
        assert_fails(launch(groups, group_size), invalid, "empty or too wide");
    }
    let too_large = device().limits().max_group_size + 1;
    assert_fails(launch([1, 1], too_large), ErrorKind::Unsupported, "work-group");
    let absent = queue.launch(&program, "absent", row(1), &args);
    assert_fails(absent, ErrorKind::Driver, "kernel absent: clCreateKernel failed");

    launch([1, 1], 1).unwrap();
    assert_eq!(download(&queue, &buffer).unwrap(), [2]);
}

#[test]
fn too_much_local_memory_is_an_error() {
    let text = "
        kernel void hoard(global uint *out) {
            local uint hoard[WORDS];
            hoard[out[0]] = 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[0] = hoard[out[1]];
        }";
    // Eight times the stated limit is also past what NVIDIA really allows.
    let words = device().limits().local_memory * 2;
    let source = source("hoard.cl", text).define("WORDS", words);
    let context = context();
    let queue = context.queue().unwrap();
    let out = upload(&context, &queue, &[0, 0]).unwrap();
    // Some compilers refuse it, and others leave it to the launch.
    let launched = context
        .program(&source)
        .and_then(|program| queue.launch(&program, "hoard", row(1), &[(&out).into()]));
    assert!(launched.is_err_and(|error| error.to_string().contains("hoard")));
}

#[test]
fn objects_of_another_context_are_refused() {
    let (ours, theirs) = (context(), context());
    let queue = ours.queue().unwrap();
    let add = |program: &Context, buffer: &Context| {
        let buffer = buffer.buffer(4)?;
        let args = [Arg::Buffer(&buffer), Arg::U32(1)];
        queue.launch(&*program.program(&source("add.cl", ADD))?, "add", row(1), &args)
    };
    assert_fails(add(&ours, &theirs), ErrorKind::WrongEngine, "buffer");
    assert_fails(add(&theirs, &ours), ErrorKind::WrongEngine, "program");
    assert_fails(download(&queue, &theirs.buffer(4).unwrap()), ErrorKind::WrongEngine, "buffer");
}

#[test]
fn threads_share_a_kernel_without_mixing_arguments() {
    const ROUNDS: u32 = 100;
    let context = &context();
    thread::scope(|scope| {
        for amount in 1..=16_u32 {
            scope.spawn(move || {
                let items = 100 * amount as usize;
                let program = context.program(&source("add.cl", ADD)).unwrap();
                let queue = context.queue().unwrap();
                let buffer = upload(context, &queue, &vec![0; items]).unwrap();
                let args = [(&buffer).into(), amount.into()];
                for _ in 0..ROUNDS {
                    queue.launch(&program, "add", row(items), &args).unwrap();
                }
                assert!(download(&queue, &buffer).unwrap() == vec![amount * ROUNDS; items]);
            });
        }
    });
}

#[test]
fn a_wide_grid_may_start_while_narrow_ones_run() {
    // PoCL's abort needs a worker for each launch, and it reads their number only at start-up.
    const WORKERS: (&str, &str) = ("POCL_MAX_PTHREAD_COUNT", "4");
    if env::var(WORKERS.0).as_deref() != Ok(WORKERS.1) {
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap()])
            .envs([WORKERS, ("CLKNN_DEVICE", "portable:0")])
            .env_remove("OCL_ICD_VENDORS")
            .output()
            .unwrap();
        let passed = String::from_utf8_lossy(&output.stdout).contains("1 passed");
        assert!(passed, "{output:?}");
        return;
    }

    let text = "
        kernel void churn(global uint *out, uint rounds) {
            if (get_global_id(0) > 0) return;
            uint state = 1;
            for (uint i = 0; i < rounds; i++) state = state * state + 3;
            out[0] = state;
        }";
    let context = context();
    let program = context.program(&source("churn.cl", text)).unwrap();
    let churn = |items, rounds: u32| {
        let (queue, out) = (context.queue().unwrap(), context.buffer(4).unwrap());
        queue.launch(&program, "churn", row(items), &[(&out).into(), rounds.into()]).unwrap();
        queue.flush().unwrap();
        (queue, out)
    };
    drop(churn(1, 1));
    let narrow = [(); 3].map(|()| churn(1, 100_000_000));
    thread::sleep(Duration::from_millis(20));
    let wide = churn(70_000, 2);
    assert_eq!(download(&wide.0, &wide.1).unwrap(), [19]);
    narrow.iter().for_each(|(queue, _)| queue.wait().unwrap());
}
