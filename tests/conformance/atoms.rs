//! Neighbour lists of atoms, against every image within a naive range of shifts.

use std::array::from_fn;

use clknn::ndarray::{Array2, array, indices};
use clknn::{Atoms, Engine, ErrorKind, NeighbourList, Strategy, UnitCell};

use crate::support::data::{Random, offsets};
use crate::support::{MIB, assert_error, default_target, sized, targets, under_limit};

type Vectors = [[f64; 3]; 3];
type Pair = ([usize; 2], [i32; 3], u64);

const UNSHEARED: [[i32; 3]; 3] = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];

/// The oracle looks for images along `plain`, of which the cell's vectors are whole multiples.
#[derive(Clone)]
struct Structure {
    positions: Vec<[f64; 3]>,
    /// Lower triangular, and diagonal unless it is periodic along all three axes.
    plain: Vectors,
    /// The multiples of the cell's vectors that make up each plain one.
    unshear: [[i32; 3]; 3],
    cell: Vectors,
    periodic: [bool; 3],
}

fn diagonal(lengths: [f64; 3]) -> Vectors {
    from_fn(|row| from_fn(|axis| if row == axis { lengths[row] } else { 0.0 }))
}

impl Structure {
    fn new(positions: Vec<[f64; 3]>, cell: Vectors) -> Self {
        Self { positions, plain: cell, unshear: UNSHEARED, cell, periodic: [true; 3] }
    }

    fn random(random: &mut Random, most_atoms: usize) -> Self {
        let lengths =
            from_fn(|_| (0.5 + random.uniform()) * random.pick(&[0.11, 1.0, 1.0, 3.0, -2.0]));
        let spread = random.pick(&[1.0, 2.0, 50.0, 2000.0]);
        let mut own = Self::new(Vec::new(), diagonal(lengths));
        own.periodic = random.pick(&[
            [true; 3],
            [true; 3],
            [true; 3],
            [true, false, true],
            [false, true, false],
            [false; 3],
        ]);
        for _ in 0..random.size(most_atoms) {
            own.positions.push(from_fn(|axis| {
                (random.uniform() - 0.5) * if own.periodic[axis] { spread } else { 2.0 }
            }));
        }
        for (row, axis) in
            [(1, 0), (2, 0), (2, 1)].into_iter().filter(|_| own.periodic == [true; 3])
        {
            own.plain[row][axis] = (random.uniform() - 0.5) * lengths[axis];
        }
        own.cell = from_fn(|row| if own.periodic[row] { own.plain[row] } else { [0.0; 3] });
        for _ in 0..random.below(4) {
            let (to, from, times) = (random.below(3), random.below(3), random.pick(&[1, -2, 17]));
            if to != from && own.periodic[to] && own.periodic[from] {
                own.cell[to] =
                    from_fn(|axis| own.cell[to][axis] + f64::from(times) * own.cell[from][axis]);
                own.unshear.iter_mut().for_each(|row| row[from] -= times * row[to]);
            }
        }
        own
    }

    fn distance(&self, [i, j]: [usize; 2], shift: [i32; 3]) -> f64 {
        let ([a, b, c], mut square) = (shift.map(f64::from), 0_f64);
        for axis in 0..3 {
            let moved = c
                .mul_add(self.cell[2][axis], b.mul_add(self.cell[1][axis], a * self.cell[0][axis]));
            let step = (self.positions[j][axis] - self.positions[i][axis]) + moved;
            square = step.mul_add(step, square);
        }
        square.sqrt()
    }

    /// Every combination of the first so many plain vectors that can bring a difference within the radius.
    fn steps(&self, difference: [f64; 3], radius: f64, axes: usize) -> Vec<[i32; 3]> {
        let Some(axis) = axes.checked_sub(1) else { return vec![[0; 3]] };
        let (row, mut all) = (self.plain[axis], Vec::new());
        let (middle, reach) = (-difference[axis] / row[axis], radius / row[axis].abs() + 0.01);
        let range = if self.periodic[axis] {
            (middle - reach).ceil() as i32..=(middle + reach).floor() as i32
        } else {
            0..=0
        };
        for step in range {
            for mut own in
                self.steps(from_fn(|at| difference[at] + f64::from(step) * row[at]), radius, axis)
            {
                own[axis] = step;
                all.push(own);
            }
        }
        all
    }

    fn pairs(&self, first: usize, radius: f64) -> Vec<Pair> {
        let mut all = Vec::new();
        for (i, j) in indices((self.positions.len(), self.positions.len())) {
            for steps in self.steps(
                from_fn(|axis| self.positions[j][axis] - self.positions[i][axis]),
                radius,
                3,
            ) {
                let shift =
                    from_fn(|axis| (0..3).map(|row| steps[row] * self.unshear[row][axis]).sum());
                let distance = self.distance([i, j], shift);
                if distance <= radius && (i, shift) != (j, [0; 3]) {
                    all.push(([first + i, first + j], shift, distance.to_bits()));
                }
            }
        }
        all.sort_unstable();
        all
    }
}

fn pairs_of(list: &NeighbourList) -> Vec<Pair> {
    let (pairs, shifts, distances) = (list.pairs(), list.shifts(), list.distances());
    assert_eq!((pairs.nrows(), shifts.nrows()), (distances.len(), distances.len()));
    let pair = |row| {
        (from_fn(|at| pairs[[row, at]]), from_fn(|at| shifts[[row, at]]), distances[row].to_bits())
    };
    (0..distances.len()).map(pair).collect()
}

/// Returns the length of the full list. Uploaded positions keep their images on the device.
#[track_caller]
fn check_on(
    engine: &Engine,
    strategies: &[Strategy],
    structures: &[Structure],
    radius: f64,
) -> usize {
    let starts = offsets(&Vec::from_iter(structures.iter().map(|own| own.positions.len())));
    let positions = Vec::from_iter(structures.iter().flat_map(|own| own.positions.clone()));
    let cells =
        Vec::from_iter(structures.iter().map(|own| UnitCell::new(own.cell).periodic(own.periodic)));
    let full = Vec::from_iter(
        structures.iter().zip(&starts).flat_map(|(own, &first)| own.pairs(first, radius)),
    );
    let half =
        Vec::from_iter(full.iter().copied().filter(|&([i, j], shift, _)| (i, [0; 3]) < (j, shift)));
    assert_eq!(full.len(), 2 * half.len());
    let uploaded = engine.upload(&positions).unwrap();
    for (&strategy, (is_half, expected)) in
        strategies.iter().flat_map(|own| [(own, (false, &full)), (own, (true, &half))])
    {
        for atoms in [engine.atoms(&positions), engine.atoms(&uploaded)] {
            let context =
                format!("{strategy} on {engine:?}, half: {is_half}, {atoms:?}, {cells:?}");
            let list = atoms
                .cells(&cells)
                .offsets(&starts)
                .half(is_half)
                .strategy(strategy)
                .neighbour_list(radius);
            let list = list.unwrap_or_else(|error| panic!("{context}: {error}"));
            let found = pairs_of(&list);
            let wrong =
                (0..found.len().max(expected.len())).find(|&at| found.get(at) != expected.get(at));
            assert_eq!(wrong.map(|at| (at, found.get(at), expected.get(at))), None, "{context}");
            assert!([Strategy::Auto, list.report().strategy()].contains(&strategy), "{context}");
        }
    }
    full.len()
}

#[track_caller]
fn check(structures: &[Structure], radius: f64) -> usize {
    let strategies = [Strategy::Auto, Strategy::Pruned, Strategy::Direct, Strategy::Exact];
    let own =
        targets().iter().map(|target| check_on(&target.engine, &strategies, structures, radius));
    let unforced = default_target()
        .map(|target| check_on(&target.engine, &strategies[..1], structures, radius));
    own.chain(unforced).last().unwrap()
}

fn copper(cells: usize) -> Structure {
    let corners =
        indices((cells, cells, cells)).into_iter().map(|(x, y, z)| [x, y, z].map(|own| 2 * own));
    let faces = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]];
    let atoms = corners.flat_map(|corner| {
        faces.map(|face| from_fn(|axis| (corner[axis] + face[axis]) as f64 * 1.805))
    });
    Structure::new(atoms.collect(), diagonal([3.61 * cells as f64; 3]))
}

#[test]
fn a_crystal_of_four_atoms_has_every_image() {
    assert_eq!(check(&[copper(1)], 5.0), 168);
}

#[test]
fn pairs_at_the_radius_are_decided_by_the_contract() {
    let mut crystal = copper(sized(3, 1));
    for (nth, position) in (0..).zip(&mut crystal.positions) {
        position[nth as usize % 3] += f64::from(nth - 2) * crystal.cell[0][0];
    }
    let counts = [3.61_f64.next_down(), 3.61, 3.61 + 1e-9]
        .map(|radius| check(std::slice::from_ref(&crystal), radius));
    assert!(counts[0] < counts[2] && counts[2] == 18 * crystal.positions.len(), "{counts:?}");
    crystal.positions.push(crystal.positions[0]);
    assert_eq!(check(&[crystal], 0.0), 2);
}

#[test]
fn random_cells_match_the_oracle() {
    let lengths = (0..sized(36, 2)).map(|seed| {
        let mut random = Random::new(seed);
        check(&[Structure::random(&mut random, sized(24, 4))], sized(1.4, 0.6) * random.uniform())
    });
    assert!(lengths.sum::<usize>() > sized(10_000, 0));
}

#[test]
fn each_structure_of_a_batch_has_its_own_cell() {
    let mut random = Random::new(100);
    let mut structures =
        Vec::from_iter((0..sized(40, 4)).map(|_| Structure::random(&mut random, sized(12, 3))));
    structures[0].positions.clear();
    structures[2].positions.clear();
    assert!(check(&structures, sized(0.8, 0.5)) > 0);
}

#[test]
fn a_very_thin_cell_has_long_lists() {
    let needle = Structure::new(
        vec![[0.3, 0.0, 0.2], [40.0, 7.0, 0.0]],
        diagonal([40.0, sized(1e-3, 1e-2), 9.0]),
    );
    assert!(check(&[needle], 1.0) > sized(7000, 700));
}

#[test]
fn streaming_images_give_the_same_list() {
    let crystal = copper(sized(4, 1));
    under_limit(MIB, |target| {
        assert!(
            check_on(&target.engine, &[Strategy::Auto], std::slice::from_ref(&crystal), 6.0) > 0
        )
    });
}

#[test]
fn what_is_wrong_with_atoms_is_named() {
    let (atom, cube) = (array![[0.0, 0.0, 0.0]], diagonal([1.0; 3]));
    for target in targets() {
        let refuses = |atoms: Atoms<'_>, vectors, radius, words: &str| {
            let list = atoms.cells(&[UnitCell::new(vectors)]).neighbour_list(radius);
            assert_error(list, ErrorKind::InvalidInput, &[words]);
        };
        for (vectors, radius, words) in [
            (diagonal([1.0, 0.0, 1.0]), 1.0, "singular: row 1 is zero"),
            ([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]], 1.0, "singular"),
            ([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]], 1e-30, "singular"),
            ([[1.0, 0.0, 0.0], [2_f64.sqrt(), 0.0, 0.0], [0.0, 0.0, 1.0]], 1.0, "singular"),
            (diagonal([1.0, 1.0, 1e-12]), 0.0, "singular"),
            (diagonal([1.0, f64::NAN, 1.0]), 1.0, "row 1, which is not finite"),
            (diagonal([1e200; 3]), 1.0, "row 0, whose length"),
            (cube, 500.0, "1.0e9 images"),
            (cube, f64::INFINITY, "images"),
            (cube, -1.0, "radius is -1"),
        ] {
            refuses(target.engine.atoms(&atom), vectors, radius, words);
        }
        let far = array![[0.0, 0.0, 0.0], [0.0, 1e15, 0.0]];
        refuses(target.engine.atoms(&far), cube, 1.0, "row 1 of the positions");
        refuses(
            target.engine.atoms(&target.engine.upload(&far).unwrap()),
            cube,
            1.0,
            "too far from its cell",
        );
        refuses(
            target.engine.atoms(&array![[0.0, f64::NAN, 0.0]]),
            cube,
            1.0,
            "row 0, column 1 of the positions is NaN",
        );
        refuses(target.engine.atoms(&array![[0.0, 0.0]]), cube, 1.0, "2 columns");
        let cells = [UnitCell::new(cube); 2];
        assert_error(
            target.engine.atoms(&atom).cells(&cells).neighbour_list(1.0),
            ErrorKind::InvalidInput,
            &["2 cells for 1"],
        );
        let many = Array2::<f32>::zeros((100_000, 3));
        assert_error(
            target.engine.atoms(&many).cells(&cells[..1]).neighbour_list(70.0),
            ErrorKind::OutOfMemory,
            &["images"],
        );
        let none = target
            .engine
            .atoms(&Array2::<f32>::zeros((0, 3)))
            .cells(&cells[..1])
            .neighbour_list(1.0)
            .unwrap();
        assert_eq!((none.pairs().dim(), none.shifts().dim()), ((0, 2), (0, 3)));
    }
}
