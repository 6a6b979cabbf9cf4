//! Searches points that a kernel of the program's own has made, and uses the results in another.
//!
//! Run it with `cargo run --features interop --example own_queue`.

use clknn::Engine;
use clknn::ocl::{Buffer, Event, ProQue};

const POINTS: usize = 1000;
const K: usize = 2;

const KERNELS: &str = "
    kernel void place_on_circle(global float2 *points) {
        const float turn = 2.0f * get_global_id(0) / get_global_size(0);
        points[get_global_id(0)] = (float2)(cospi(turn), sinpi(turn));
    }

    kernel void count_votes(global const uint *indices, uint k, volatile global uint *votes) {
        for (uint rank = 0; rank < k; rank++) atomic_inc(votes + indices[get_global_id(0) * k + rank]);
    }";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let own = ProQue::builder().src(KERNELS).dims(POINTS).build()?;
    let points: Buffer<clknn::ocl::prm::Float2> = own.create_buffer()?;
    let indices = own.buffer_builder::<u32>().len(POINTS * K).build()?;
    let distances = own.buffer_builder::<f64>().len(POINTS * K).build()?;
    let votes = own.buffer_builder::<u32>().fill_val(0).build()?;

    let mut placed = Event::empty();
    let place = own.kernel_builder("place_on_circle").arg(&points).build()?;
    // SAFETY: each work-item writes one point, and the buffer has one for each.
    unsafe { place.cmd().enew(&mut placed).enq() }?;

    let engine = Engine::from_queue(own.queue(), None)?;
    // SAFETY: nothing writes to the points from here on.
    let wrapped = unsafe { engine.wrap::<f32>(&points, (POINTS, 2), &[placed]) }?;
    let index = engine.index(&wrapped).build()?;
    let (found, report) = index.query_self().nearest_into(K, (&indices, &distances), &[])?;

    let count =
        own.kernel_builder("count_votes").arg(&indices).arg(K as u32).arg(&votes).build()?;
    // SAFETY: with no filter and no radius, every index is the row of a point.
    unsafe { count.cmd().ewait(&found).enq() }?;

    let mut counts = vec![0; POINTS];
    votes.read(&mut counts).enq()?;
    assert!(counts.iter().all(|&count| count == 2));
    println!("On {}, each point of the circle is a neighbour of 2 others.", report.device());
    Ok(())
}
