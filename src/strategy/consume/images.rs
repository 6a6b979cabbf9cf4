//! Lists the images of atoms that are on a device, for a neighbour list to be searched among them.

use super::starts::{Lengths, SUMS_BYTES, add_up};
use crate::compute::Run;
use crate::index::ResidentRows;
use crate::kernels::{CountImages, DeviceImages, ListImages, NoteEnds, images_source};
use crate::model::{ElementType, Error, Image, Lattices, MAX_POINTS, NO_ROW, Report, Result};

/// What the host reads: the first atom that has no home, and the three words of `add_up`. The end of each
/// structure's images follows.
const SUMMARY: [u32; 4] = [NO_ROW, 0, 0, 0];

pub(crate) struct Listed {
    pub images: DeviceImages,
    /// Where each image lies.
    pub rows: ResidentRows,
    pub offsets: Vec<usize>,
}

/// Gives instead the first atom that has no home, if there is one.
pub(crate) fn list_images(
    atoms: &ResidentRows,
    lattices: &Lattices,
    report: &mut Report,
) -> Result<std::result::Result<Listed, usize>> {
    let accelerator = &atoms.accelerator;
    let (listed, own) = accelerator.run(|run| list(run, atoms, lattices))?;
    report.add_times(&own);
    Ok(listed)
}

fn list(
    run: &mut Run<'_>,
    atoms: &ResidentRows,
    given: &Lattices,
) -> Result<std::result::Result<Listed, usize>> {
    let (positions, count, structures) = (&*atoms.buffer, atoms.rows, given.list.len());
    let program = run.program(&images_source(run.limits(), atoms.element))?;
    let words = [
        bytemuck::cast_slice(&given.list),
        given.steps.as_flattened(),
        bytemuck::cast_slice(&SUMMARY),
    ]
    .concat();
    let summary_at = words.len() - SUMMARY.len();
    let kept = run.resident(4 * (words.len() + structures))?;
    let lattices = &*kept;
    run.write(lattices, &words)?;

    let (counts, starts) = (&*run.resident(4 * count)?, &*run.resident(8 * (count + 1))?);
    let (sums, summary_space) = (&*run.resident(SUMS_BYTES)?, lattices);
    let kernel =
        CountImages { positions, lattices, counts, summary_space, summary_at, structures, count };
    run.launch_items("images", &program, count, &kernel)?;
    add_up(
        run,
        Lengths { buffer: counts, stride: 1, word: 0, count },
        [sums, starts],
        (lattices, summary_at + 1),
    )?;
    if structures > 1 {
        let kernel = NoteEnds { lattices, starts, summary_space, ends_at: words.len(), structures };
        run.launch_items("images", &program, structures, &kernel)?;
    }
    let summary: Vec<u32> = run.read_range(lattices, summary_at..words.len() + structures - 1)?;
    let (&[homeless, low, high, _], ends) = summary.split_first_chunk().expect("it was read whole");
    if homeless != NO_ROW {
        return Ok(Err(homeless as usize));
    } else if high > 0 || low as usize > MAX_POINTS {
        return Err(Error::out_of_memory("the atoms have more images than an index holds"));
    }

    let total = low as usize;
    let (images, rows) = (run.resident(total * size_of::<Image>())?, run.resident(total * 24)?);
    let kernel =
        ListImages { positions, lattices, starts, images: &images, rows: &rows, structures, count };
    run.launch_items("images", &program, count, &kernel)?;
    Ok(Ok(Listed {
        images: DeviceImages { images, lattices: kept },
        rows: ResidentRows::new(&atoms.accelerator, rows, ElementType::F64, (total, 3)),
        offsets: [&[0], ends, &[low]].concat().into_iter().map(|end| end as usize).collect(),
    }))
}
