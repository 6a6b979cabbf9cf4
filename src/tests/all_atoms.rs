//! The neighbour list that a CUDA graph replays, on the device at hand, beside the host's.

use std::sync::Arc;

use ndarray::Array2;

use super::problem::device;
use crate::compute::{Accelerator, Run};
use crate::index::ResidentRows;
use crate::kernels::Rounding;
use crate::strategy::{AllAtoms, Exits};
use crate::{Engine, UnitCell};

const SIZES: [usize; 5] = [1, 40, 0, 25, 9];
const CAPACITY: usize = 20_000;

type List = (Vec<[i64; 2]>, Vec<[i32; 3]>, Vec<f64>, i64);

fn cells() -> Vec<UnitCell> {
    let sheared = UnitCell::new([[3.0, 0.0, 0.0], [7.5, 2.5, 0.0], [-1.0, 4.0, -3.5]]);
    let slab =
        UnitCell::new([[2.0, 1.0, 0.0], [0.0; 3], [0.5, 3.0, 1.0]]).periodic([true, false, true]);
    vec![
        sheared,
        sheared,
        sheared.periodic([false; 3]),
        slab,
        sheared.periodic([false, true, false]),
    ]
}

/// On a grid of quarters, so that many pairs lie at the very radius.
fn positions() -> Array2<f64> {
    Array2::from_shape_fn((SIZES.iter().sum(), 3), |(atom, axis)| {
        ((atom * atom * 7 + axis * atom * 13 + axis) % 41) as f64 / 4.0 - 5.0
    })
}

fn listed(
    accelerator: &Arc<Accelerator>,
    positions: &Array2<f64>,
    cells: &[UnitCell],
    (is_half, capacity): (bool, usize),
) -> List {
    let atoms = &ResidentRows::upload(accelerator, positions.into()).unwrap();
    let numbers =
        Vec::from_iter((0..).zip(SIZES).flat_map(|(number, size)| vec![number as i64; size]));
    let list = |run: &mut Run<'_>| {
        let [pairs, shifts, distances] =
            [16, 12, 8].map(|bytes| run.resident(bytes * capacity).unwrap());
        let (total, batch) = (run.resident(8)?, run.holding(&numbers)?);
        let exits = Exits {
            indices: pairs.clone(),
            offsets: Some(total.clone()),
            distances: Some((distances.clone(), Rounding::F64)),
            shifts: Some(shifts.clone()),
        };
        AllAtoms {
            atoms,
            cells,
            vectors: None,
            batch: Some(&batch),
            radius: 3.0,
            is_half,
            capacity,
        }
        .list(run, &exits)?;
        Ok((
            run.read(&pairs, capacity)?,
            run.read(&shifts, capacity)?,
            run.read(&distances, capacity)?,
            run.read(&total, 1)?[0],
        ))
    };
    accelerator.run(list).unwrap().0
}

#[test]
fn a_list_of_fixed_room_is_the_hosts_or_else_has_no_distance() {
    let accelerator = &Arc::new(Accelerator::new(device(), None).unwrap());
    let (positions, cells, host) =
        (positions(), cells(), Engine::new("host".parse().unwrap()).unwrap());
    let offsets = Vec::from_iter((0..=SIZES.len()).map(|end| SIZES[..end].iter().sum()));
    for is_half in [false, true] {
        let atoms = host.atoms(&positions).cells(&cells).offsets(&offsets);
        let expected = atoms.half(is_half).neighbour_list(3.0).unwrap();
        let (pairs, shifts, distances, count) =
            listed(accelerator, &positions, &cells, (is_half, CAPACITY));
        let count = count as usize;
        assert!(expected.distances().contains(&3.0) && (1000..CAPACITY).contains(&count));
        assert_eq!(&distances[..count], expected.distances());
        assert!(
            pairs[..count]
                .as_flattened()
                .iter()
                .map(|&atom| atom as usize)
                .eq(expected.pairs().iter().copied())
        );
        assert!(shifts[..count].as_flattened().iter().eq(expected.shifts()));
        assert!(
            pairs[count..].iter().all(|&pair| pair == [-1; 2])
                && distances[count..].iter().all(|&own| own == f64::INFINITY)
        );

        let short = listed(accelerator, &positions, &cells, (is_half, 100));
        assert!(
            short.0 == pairs[..100]
                && short.2.iter().all(|own| own.is_nan())
                && short.3 == count as i64
        );
    }

    let (mut lost, mut far, mut flat) = (positions.clone(), positions.clone(), cells.clone());
    (lost[[70, 2]], far[[3, 0]], flat[1]) = (f64::NAN, 1e9, UnitCell::new([[1.0, 2.0, 3.0]; 3]));
    for (positions, cells) in [(&lost, &cells), (&far, &cells), (&positions, &flat)] {
        let (pairs, _, distances, count) = listed(accelerator, positions, cells, (true, 50));
        assert!(pairs == [[-1; 2]; 50] && distances.iter().all(|own| own.is_nan()) && count == 51);
    }
}
