//! The kernels around a call on a CUDA stream. They are plain OpenCL C, so any device can run them.

use bytemuck::Pod;
use half::{bf16, f16};

use super::problem::device;
use crate::compute::{Accelerator, Grid, Resident, Run};
use crate::kernels::{
    ExportResults, PackMask, Rounding, VetRows, VetValues, exchange_source, vet_source,
};
use crate::model::{ElementType, Metric, NO_ROW, Result};

const GRID: Grid = Grid { groups: [3, 1], group_size: 4 };

fn on_device<T>(work: impl FnOnce(&mut Run<'_>) -> Result<T>) -> T {
    Accelerator::new(device(), None).unwrap().run(work).unwrap().0
}

fn holding<T: Pod>(run: &mut Run<'_>, values: &[T]) -> Result<Resident> {
    let buffer = run.resident(size_of_val(values))?;
    run.write(&buffer, values).map(|()| buffer)
}

#[test]
fn a_value_that_is_not_finite_halts_wherever_it_lies() {
    on_device(|run| {
        let program =
            run.program(&vet_source(run.limits(), Metric::Euclidean, ElementType::F32))?;
        let (first_count, second_count) = (103, 2);
        for place in 0..=105 {
            let mut values = [f32::MAX; 106];
            values[place] = [f32::NAN, f32::NEG_INFINITY][place % 2];
            let [first, second] = &[holding(run, &values)?, holding(run, &values[103..])?];
            let [halt, notice] = &[holding(run, &[0_u32])?, holding(run, &[0_u32])?];
            let kernel = VetValues { first, second, halt, notice, first_count, second_count };
            run.launch("check", &program, GRID, &kernel)?;
            let words = [run.read::<u32>(halt, 1)?[0], run.read::<u32>(notice, 1)?[0]];
            assert_eq!(words, [u32::from(place < 105); 2], "at {place}");
        }
        Ok(())
    });
}

#[test]
fn a_row_that_the_metric_refuses_halts() {
    on_device(|run| {
        let program = run.program(&vet_source(run.limits(), Metric::Cosine, ElementType::F64))?;
        for (last, halts) in [(1e-70, 0), (0.0, 1), (1e-80, 1), (1e80, 1), (f64::NAN, 1)] {
            let rows = &holding(run, &[[1.0; 3], [1.0; 3], [1.0; 3], [1.0; 3], [0.0, last, 0.0]])?;
            let [halt, notice] = &[holding(run, &[0_u32])?, holding(run, &[0_u32])?];
            let kernel = VetRows { rows, halt, notice, count: 5, columns: 3, team: 2 };
            run.launch("check", &program, GRID, &kernel)?;
            assert_eq!(run.read::<u32>(halt, 1)?, [halts], "with {last}");
        }
        Ok(())
    });
}

#[test]
fn a_mask_becomes_bits() {
    let words = on_device(|run| {
        let mask = &holding(run, &Vec::from_iter((0..35).map(|at| u8::from(at % 32 < 2) * 7)))?;
        let (words, program) = (&holding(run, &[9_u32; 3])?, run.program(&exchange_source())?);
        run.launch("filter", &program, GRID, &PackMask { mask, words, count: 35 })?;
        run.read::<u32>(words, 3)
    });
    assert_eq!(words, [3, 3, 9]);
}

/// Exports two rows of two results as rows of three, among clouds of ten.
fn exported<T: Pod>(distances: [f64; 4], rounding: Rounding) -> Vec<T> {
    on_device(|run| {
        let kernel = ExportResults {
            indices: &*holding(run, &[3, NO_ROW, 19, 10])?,
            distances: &*holding(run, &distances)?,
            to_indices: &*run.resident(6 * 8)?,
            to_distances: &*run.resident(6 * size_of::<T>())?,
            entries: 6,
            found: 2,
            k: 3,
            cloud_size: 10,
            are_wide: true,
            rounding: rounding as u32,
        };
        let grid = Grid { groups: [2, 1], group_size: 2 };
        run.launch("exchange", &*run.program(&exchange_source())?, grid, &kernel)?;
        assert_eq!(run.read::<i64>(kernel.to_indices, 6)?, [3, -1, -1, 9, 0, -1]);
        run.read(kernel.to_distances, 6)
    })
}

#[test]
fn results_are_widened_and_rounded_by_way_of_f32() {
    // The first and the third lie just above a tie of 16 bits, and on it once they are in f32.
    let (tiny, infinity) = (2_f64.powi(-40), f64::INFINITY);
    let found = [1.0 + 2_f64.powi(-11) + tiny, infinity, -1.0 - 2_f64.powi(-8) - tiny, 1e5 / 0.7];
    let padded = [found[0], found[1], infinity, found[2], found[3], infinity];
    let narrow = padded.map(|distance| distance as f32);
    assert_eq!(exported::<f64>(found, Rounding::F64), padded);
    assert_eq!(exported::<f32>(found, Rounding::F32), narrow);
    assert_eq!(exported::<f16>(found, Rounding::F16), narrow.map(f16::from_f32));
    assert_eq!(exported::<bf16>(found, Rounding::Bf16), narrow.map(bf16::from_f32));
}
