//! A structure's periodic cell, made ready for listing the images of its atoms. `docs/bounds.md` derives
//! the margins, and `cl/within/lattice.cl` is the same on a device.

use std::array::from_fn;
use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};

use super::clouds::Clouds;
use super::error::{Error, Result};
use super::unit_cell::{Basis, UnitCell, dot, magnitude};

/// The most cells that a radius may reach into.
const MOST_STEPS: f64 = (1 << 22) as f64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Lattice {
    /// The caller's, with zeros where it is not periodic.
    cell: [[f64; 3]; 3],
    /// The next four are of the short basis. A position's product with a dual counts its cells along that axis.
    duals: [[f64; 3]; 3],
    /// How far the radius reaches beyond the cell, in cells.
    reaches: [f64; 3],
    sizes: [f64; 3],
    /// The most that a position's magnitudes and those of its way home may add up to.
    farthest: f64,
    pub radius: f64,
    /// The short basis as multiples of the caller's.
    multiples: [[i32; 3]; 3],
    /// Its run of the steps.
    first_step: u32,
    end_step: u32,
    /// The first atom of the next structure.
    end: u32,
}

/// Those of a batch's structures.
pub(crate) struct Lattices {
    pub list: Vec<Lattice>,
    /// Cells around the home cell, along the short basis. Each run is in the order of its shifts.
    pub steps: Vec<[i32; 4]>,
    /// No pair's distance is this far from that of its images.
    pub margin: f64,
}

/// An atom, moved by whole cells. Each atom has one image in the home cell.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Image {
    /// The atom's, as it was given.
    pub position: [f64; 3],
    pub shift: [i32; 3],
    pub atom: u32,
    pub structure: u32,
    pub is_home: u32,
}

/// How far an atom is from the home cell, and where in that it lies.
pub(crate) struct Home {
    cells: [i32; 3],
    fractions: [f64; 3],
}

impl Lattices {
    /// There is one cell for all the structures, or one for each. `check_images` is told how many images
    /// they will have beside the atoms, before any room is taken.
    pub fn new(
        cells: &[UnitCell],
        structures: &Clouds,
        radius: f64,
        check_images: impl FnOnce(f64) -> Result<()>,
    ) -> Result<Self> {
        let count = structures.count();
        if cells.len() != 1 && cells.len() != count {
            return Err(Error::invalid(format!(
                "there are {} cells for {count} structures",
                cells.len()
            )));
        }
        let (mut list, mut margin, mut images) = (Vec::<Lattice>::with_capacity(count), 0_f64, 0.0);
        for structure in 0..count {
            let whose = || {
                if cells.len() > 1 { format!(" of structure {structure}") } else { String::new() }
            };
            let (own, own_margin) = match cells.get(structure) {
                Some(cell) => Lattice::new(cell, radius)
                    .map_err(|fault| Error::invalid(format!("the cell{} {fault}", whose())))?,
                None => (list[0], 0.0),
            };
            let atoms = structures.rows(structure);
            images += atoms.len() as f64
                * (own.reaches.iter().map(|reach| 1.0 + 2.0 * reach).product::<f64>() - 1.0);
            margin = margin.max(own_margin);
            list.push(Lattice { end: atoms.end as u32, ..own });
        }
        check_images(images)?;

        let (mut steps, mut runs) = (Vec::new(), HashMap::new());
        for (_, own) in
            list.iter_mut().enumerate().filter(|(nth, _)| !structures.rows(*nth).is_empty())
        {
            [own.first_step, own.end_step] =
                *runs.entry((own.widths(), own.multiples)).or_insert_with(|| {
                    let (first, [x, y, z]) = (steps.len(), own.widths());
                    steps.extend(
                        ndarray::indices([x, y, z].map(|own| 2 * own as usize + 1))
                            .into_iter()
                            .map(|(a, b, c)| [a as i32 - x, b as i32 - y, c as i32 - z, 0]),
                    );
                    steps[first..].sort_unstable_by_key(|&[a, b, c, _]| own.shift_of([a, b, c]));
                    [first as u32, steps.len() as u32]
                });
        }
        Ok(Self { list, steps, margin })
    }

    pub fn structure_of(&self, atom: usize) -> usize {
        self.list.partition_point(|own| own.end as usize <= atom)
    }

    /// Why an atom has no [`home`](Lattice::home).
    pub fn objection_to(atom: usize, position: [f64; 3]) -> Error {
        Error::invalid(match position.iter().position(|value| !value.is_finite()) {
            Some(column) => {
                format!("row {atom}, column {column} of the positions is {}", position[column])
            }
            None => format!(
                "row {atom} of the positions is {position:?}, which is too far from its cell; wrap it"
            ),
        })
    }
}

impl Lattice {
    /// With its margin, or else what is wrong with the cell.
    fn new(given: &UnitCell, radius: f64) -> std::result::Result<(Self, f64), String> {
        let Basis { cell, duals, sizes, multiples } = given.short_basis()?;
        let own = Self { cell, duals, sizes, multiples, radius, farthest: 1e300, ..Self::zeroed() };
        let Some(least) = cell.iter().map(magnitude).filter(|&size| size > 0.0).reduce(f64::min)
        else {
            return Ok((own, 0.0));
        };
        let reaches_of = |length: f64| {
            duals.map(|dual| if dual == [0.0; 3] { 0.0 } else { length * dot(&dual, &dual).sqrt() })
        };
        let roughly = reaches_of(1.001 * radius);
        let cells = roughly
            .iter()
            .filter(|&&reach| reach > 0.0)
            .map(|reach| 2.0 * reach + 3.0)
            .product::<f64>();
        if cells > MOST_STEPS {
            return Err(format!(
                "is so small that a radius of {radius} asks for {cells:.1e} images of each atom; the most is {MOST_STEPS}"
            ));
        }
        let span = dot(&roughly.map(|reach| reach + 3.0), &sizes);
        let margin = (radius * 2_f64.powi(-20)).max(span * 2_f64.powi(-30));
        let (reaches, most_shifted) = (reaches_of(radius + 2.0 * margin), least * 2_f64.powi(29));
        if span > most_shifted || (0..3).any(|axis| reaches[axis] > roughly[axis] + 1.0) {
            return Err("is nearly singular: it is a hundred million times as long as it is thin"
                .to_owned());
        }
        Ok((Self { reaches, farthest: most_shifted.min(margin * 2_f64.powi(45)), ..own }, margin))
    }

    pub fn most_images(&self) -> usize {
        (self.end_step - self.first_step) as usize
    }

    /// The steps to either side of the home cell.
    fn widths(&self) -> [i32; 3] {
        self.reaches.map(|reach| if reach > 0.0 { reach as i32 + 1 } else { 0 })
    }

    #[inline(always)]
    fn shift_of(&self, cells: [i32; 3]) -> [i32; 3] {
        from_fn(|axis| (0..3).map(|short| cells[short] * self.multiples[short][axis]).sum())
    }

    /// `None` if the position is not finite, or too far away.
    #[inline(always)]
    pub fn home(&self, position: &[f64; 3]) -> Option<Home> {
        let along = self.duals.map(|dual| dot(position, &dual));
        let cells = along.map(f64::floor);
        let is_near = magnitude(position) + dot(&cells.map(f64::abs), &self.sizes) <= self.farthest;
        is_near.then(|| Home {
            cells: cells.map(|own| own as i32),
            fractions: from_fn(|axis| along[axis] - cells[axis]),
        })
    }

    /// Gives each shift that brings an atom within reach of the home cell, in order, and whether it is the way home.
    #[inline(always)]
    pub fn each_shift(
        &self,
        steps: &[[i32; 4]],
        home: &Home,
        mut take: impl FnMut([i32; 3], bool),
    ) {
        let least: [i32; 3] =
            from_fn(|axis| (-self.reaches[axis] - home.fractions[axis]).ceil() as i32);
        let most: [i32; 3] =
            from_fn(|axis| (1.0 + self.reaches[axis] - home.fractions[axis]).floor() as i32);
        let reaches = |step: &&[i32; 4]| {
            (0..3).fold(true, |all, axis| {
                all & (least[axis] <= step[axis]) & (step[axis] <= most[axis])
            })
        };
        let is_inside = (0..3).all(|axis| self.reaches[axis] == 0.0 || least[axis] == most[axis]);
        let steps = if is_inside {
            &[[0; 4]]
        } else {
            &steps[self.first_step as usize..self.end_step as usize]
        };
        for step in steps.iter().filter(reaches) {
            take(self.shift_of(from_fn(|axis| step[axis] - home.cells[axis])), *step == [0; 4]);
        }
    }

    /// A position or a difference of two, moved by a shift, as the contract does it.
    #[inline(always)]
    pub fn shifted(&self, from: [f64; 3], shift: [i32; 3]) -> [f64; 3] {
        let ([a, b, c], [first, second, third]) = (shift.map(f64::from), &self.cell);
        from_fn(|axis| {
            from[axis] + c.mul_add(third[axis], b.mul_add(second[axis], a * first[axis]))
        })
    }

    /// The shift from an atom's home image to another image, and their distance by the contract.
    #[inline(always)]
    pub fn measure(&self, own: &Image, other: &Image) -> ([i32; 3], f64) {
        let shift = from_fn(|axis| other.shift[axis] - own.shift[axis]);
        let [x, y, z] =
            self.shifted(from_fn(|axis| other.position[axis] - own.position[axis]), shift);
        (shift, z.mul_add(z, y.mul_add(y, x * x)).sqrt())
    }
}
