//! The known-answer test that the CUDA launcher has to pass before its first search.

use crate::compute::{Accelerator, Buffer, Grid, Program, Run};
use crate::kernels::{ProbeArithmetic, ProbeGrid, ProbeHalt, probe_source};
use crate::model::{Error, ErrorKind, Result};

/// One of several work-items to a group, and one that is too tall for a single launch.
const GRIDS: [Grid; 2] =
    [Grid { groups: [5, 3], group_size: 96 }, Grid { groups: [1, 65_540], group_size: 1 }];

const ONE_ITEM: Grid = Grid { groups: [1, 1], group_size: 1 };

pub(super) fn probe(accelerator: &Accelerator) -> Result<()> {
    let program = accelerator.context.program(&probe_source())?;
    accelerator.probe(|run| {
        GRIDS.into_iter().try_for_each(|grid| check_grid(run, &program, grid))?;
        check_arithmetic(run, &program)?;
        check_halt(run, &program)
    })
}

fn expect(is_right: bool, what: &str) -> Result<()> {
    let failure = || Error::new(ErrorKind::Unsupported, format!("its probe got {what} wrong"));
    is_right.then_some(()).ok_or_else(failure)
}

fn check_grid(run: &mut Run<'_>, program: &Program, grid: Grid) -> Result<()> {
    let Grid { groups: [width, height], group_size } = grid;
    let items = width * height * group_size;
    let (places, count) = (&run.resident(items * 16)?, &run.resident(4)?);
    run.write(count, &[0_u32])?;
    run.launch("probe", program, grid, &ProbeGrid { places, count })?;
    let place = |at: usize| {
        let (group, item) = (at / group_size, at % group_size);
        [group % width, group / width, width * height, group_size - 1 - item].map(|at| at as u32)
    };
    let is_right = run.read::<[u32; 4]>(places, items)?.into_iter().eq((0..items).map(place));
    expect(is_right && run.read::<u32>(count, 1)? == [items as u32], "the grid")
}

fn check_arithmetic(run: &mut Run<'_>, program: &Program) -> Result<()> {
    let (results, value) = (&run.resident(32)?, 1.0 + 2_f64.powi(-30));
    let wide = [-1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.0];
    run.launch("probe", program, ONE_ITEM, &ProbeArithmetic { results, small: 1, value, wide })?;
    let expected = [value * value - 1.0, value.mul_add(value, -1.0), value.sqrt(), 3.0 / value];
    expect(run.read::<f64>(results, 4)? == expected, "the arithmetic")
}

fn check_halt(run: &mut Run<'_>, program: &Program) -> Result<()> {
    let (queue, places, count) = (run.queue.in_cuda()?, &run.resident(16)?, &run.resident(4)?);
    let [halt, notice] = &queue.guard().map(Buffer::Cuda);
    run.write(count, &[0_u32])?;
    run.launch("probe", program, ONE_ITEM, &ProbeGrid { places, count })?;
    run.launch("probe", program, ONE_ITEM, &ProbeHalt { halt, notice })?;
    run.launch("probe", program, ONE_ITEM, &ProbeGrid { places, count })?;
    expect(queue.resume()? && run.read::<u32>(count, 1)? == [1], "the halt")
}
