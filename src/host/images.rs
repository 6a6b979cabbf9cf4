//! Lists the images of atoms on the host, and turns the pairs of those into a neighbour list.

use std::ops::Range;

use ndarray::Array2;

use super::gather::{gather, group_from};
use crate::model::{
    ByQuery, Error, Image, Lattices, MAX_POINTS, Points, Result, TOGETHER, cleared, prefetch,
    reserve, vectorised, zeroed,
};
use crate::system::parallel;

const ATOMS_PER_THREAD: usize = 1 << 12;

/// A pair's atoms, its shift and its distance each have a row here.
pub(crate) type NeighbourParts = (Array2<usize>, Array2<i32>, Vec<f64>);

/// They are in the order of their atoms, and then of their shifts.
pub(crate) struct HostImages<'a> {
    lattices: &'a Lattices,
    pub list: Vec<Image>,
}

impl<'a> HostImages<'a> {
    pub fn new(atoms: Points<'_>, lattices: &'a Lattices) -> Result<Self> {
        let share = parallel::share_length(atoms.rows(), 1, ATOMS_PER_THREAD);
        let shares = parallel::map(parallel::ranges(atoms.rows(), share).collect(), |rows| {
            vectorised(
                #[inline(always)]
                |_| images_of(atoms, rows, lattices),
            )
        });
        let (shares, mut list) = (shares.into_iter().collect::<Result<Vec<_>>>()?, Vec::new());
        let total = shares.iter().map(Vec::len).sum();
        if total > MAX_POINTS {
            return Err(Error::out_of_memory("the atoms have more images than an index holds"));
        }
        reserve(&mut list, total)?;
        shares.into_iter().for_each(|own| list.extend(own));
        Ok(Self { lattices, list })
    }

    /// Where each structure's images start.
    pub fn offsets(&self) -> Vec<usize> {
        let start =
            |structure| self.list.partition_point(|own| (own.structure as usize) < structure);
        (0..=self.lattices.list.len()).map(start).collect()
    }

    /// Where each image lies.
    pub fn rows(&self) -> Result<Array2<f64>> {
        let mut rows = zeroed(self.list.len(), 3)?;
        let places = rows.as_slice_mut().unwrap_or_default().as_chunks_mut().0;
        vectorised(
            #[inline(always)]
            |_| {
                for (place, own) in places.iter_mut().zip(&self.list) {
                    *place =
                        self.lattices.list[own.structure as usize].shifted(own.position, own.shift);
                }
            },
        );
        Ok(rows)
    }

    /// The pairs were found within a margin of the radius, so a few may turn out to be beyond it.
    pub fn neighbours(&self, found: &ByQuery<'_>) -> Result<NeighbourParts> {
        let total = found.entries();
        let mut pairs = cleared::<[usize; 2]>(total, 1)?.into_raw_vec_and_offset().0;
        let mut shifts = cleared::<[i32; 3]>(total, 1)?.into_raw_vec_and_offset().0;
        let mut distances = cleared::<f64>(total, 1)?.into_raw_vec_and_offset().0;
        let mut rest = (&mut pairs[..], &mut shifts[..], &mut distances[..]);
        let job = |(rows, entries): (_, usize)| {
            let own = rest.0.split_off_mut(..entries).zip(rest.1.split_off_mut(..entries));
            (rows, own.zip(rest.2.split_off_mut(..entries)).expect("the pairs were counted"))
        };
        let written = parallel::map(
            found.shares().map(job).collect(),
            |(rows, ((pairs, shifts), distances))| {
                vectorised(
                    #[inline(always)]
                    |_| self.write(found, rows, (pairs, shifts, distances)),
                )
            },
        );

        let (mut from, mut to) = (0, 0);
        for ((_, entries), kept) in found.shares().zip(written) {
            let kept = from..from + kept?;
            if from > to {
                pairs.copy_within(kept.clone(), to);
                shifts.copy_within(kept.clone(), to);
                distances.copy_within(kept.clone(), to);
            }
            (from, to) = (from + entries, to + kept.len());
        }
        pairs.truncate(to);
        shifts.truncate(to);
        distances.truncate(to);
        Ok((pairs.into(), shifts.into(), distances))
    }

    /// Returns how many pairs are within the radius.
    #[inline(always)]
    fn write(
        &self,
        found: &ByQuery<'_>,
        rows: Range<usize>,
        (pairs, shifts, distances): (&mut [[usize; 2]], &mut [[i32; 3]], &mut [f64]),
    ) -> Result<usize> {
        let mut kept = 0;
        for row in rows {
            for &soon in found.peek(row + 2).iter().take(64) {
                prefetch(std::slice::from_ref(&self.list[soon as usize]));
            }
            let own = &self.list[row];
            let lattice = &self.lattices.list[own.structure as usize];
            found.visit(
                row,
                #[inline(always)]
                |others, _| {
                    for other in others.iter().map(|&other| &self.list[other as usize]) {
                        let (shift, distance) = lattice.measure(own, other);
                        pairs[kept] = [own.atom as usize, other.atom as usize];
                        (shifts[kept], distances[kept]) = (shift, distance);
                        if distance <= lattice.radius {
                            kept += 1;
                        }
                    }
                },
            )?;
        }
        Ok(kept)
    }
}

#[inline(always)]
fn images_of(atoms: Points<'_>, rows: Range<usize>, lattices: &Lattices) -> Result<Vec<Image>> {
    let (mut list, mut gathered) = (Vec::new(), [[0.0; TOGETHER]; 3]);
    for start in rows.clone().step_by(TOGETHER) {
        gather(atoms, &group_from(start..rows.end), 0, &mut gathered);
        for (lane, atom) in (start..rows.end).take(TOGETHER).enumerate() {
            let (position, structure) =
                (gathered.each_ref().map(|column| column[lane]), lattices.structure_of(atom));
            let lattice = &lattices.list[structure];
            let home =
                lattice.home(&position).ok_or_else(|| Lattices::objection_to(atom, position))?;
            reserve(&mut list, lattice.most_images())?;
            lattice.each_shift(&lattices.steps, &home, |shift, is_home| {
                let (atom, structure) = (atom as u32, structure as u32);
                list.push(Image { position, shift, atom, structure, is_home: is_home.into() });
            });
        }
    }
    Ok(list)
}

/// Why an atom, whose position is this one row, has no home.
pub(crate) fn objection_to(atom: usize, row: Points<'_>) -> Error {
    let mut gathered = [[0.0; TOGETHER]; 3];
    gather(row, &group_from(0..1), 0, &mut gathered);
    Lattices::objection_to(atom, gathered.map(|column| column[0]))
}
