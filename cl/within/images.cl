// Lists each atom's images that lie within reach of its home cell, in the order of their shifts.
//
// Parameters
//   ELEMENT  the type of the positions

typedef struct {
    global const Lattice *lattice;
    global const int4 *steps;
    Image image;
    int cells[3], least[3], most[3];  // its way home, and the steps from there that stay within reach
    bool has_home;
} Atom;

INLINE Atom atom_at(global const ELEMENT *positions, global const Lattice *lattices, uint structures, uint row) {
    uint low = 0, high = structures - 1;
    while (low < high) {
        const uint middle = (low + high) / 2;
        if (lattices[middle].end <= row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    Atom atom = {lattices + low, (global const int4 *)(lattices + structures)};
    atom.image.atom = row;
    atom.image.structure = low;
    double *position = atom.image.position, magnitude = 0.0;
#pragma unroll
    for (uint axis = 0; axis < 3; axis++) position[axis] = PASTE(widen_, ELEMENT)(positions + (ulong)row * 3, axis);
#pragma unroll
    for (uint axis = 0; axis < 3; axis++) {
        global const double *dual = atom.lattice->duals[axis];
        const double along = position[0] * dual[0] + position[1] * dual[1] + position[2] * dual[2], cells = floor(along);
        magnitude += fabs(position[axis]) + fabs(cells) * atom.lattice->sizes[axis];
        const double fraction = along - cells, reach = atom.lattice->reaches[axis];
        atom.least[axis] = convert_int_sat(ceil(-reach - fraction));
        atom.most[axis] = convert_int_sat(floor(1.0 + reach - fraction));
        atom.cells[axis] = convert_int_sat(cells);
    }
    atom.has_home = magnitude <= atom.lattice->farthest;
    return atom;
}

INLINE bool is_within_reach(const Atom *atom, int4 step) {
    const int steps[3] = {step.x, step.y, step.z};
    bool is_within = true;
#pragma unroll
    for (uint axis = 0; axis < 3; axis++) is_within &= (steps[axis] >= atom->least[axis]) & (steps[axis] <= atom->most[axis]);
    return is_within;
}

// The first atom that has no home goes to word `summary_at` of `summary_space`.
kernel void count_images(global const ELEMENT *positions, global const Lattice *lattices, global uint *counts,
                         global uint *summary_space, uint summary_at, uint structures, uint count) {
    const uint row = get_global_id(0);
    if (row >= count) return;
    const Atom atom = atom_at(positions, lattices, structures, row);
    if (!atom.has_home) atomic_min(summary_space + summary_at, row);
    uint images = 0;
#pragma unroll 9
    for (uint at = atom.lattice->first_step; at < atom.lattice->end_step; at++) images += is_within_reach(&atom, atom.steps[at]);
    counts[row] = images;
}

kernel void note_ends(global const Lattice *lattices, global const ulong *starts, global uint *summary_space, uint ends_at,
                      uint structures) {
    const uint structure = get_global_id(0);
    if (structure < structures) summary_space[ends_at + structure] = (uint)starts[lattices[structure].end];
}

// `rows` gets where each image lies.
kernel void list_images(global const ELEMENT *positions, global const Lattice *lattices, global const ulong *starts,
                        global Image *images, global double *rows, uint structures, uint count) {
    const uint row = get_global_id(0);
    if (row >= count) return;
    Atom atom = atom_at(positions, lattices, structures, row);
    const Lattice own = *atom.lattice;
    // The work-items of a GPU then write side by side, whichever steps they take.
    for (ulong to = starts[row], end = starts[row + 1], at = own.first_step; to < end; to++, at++) {
        while (at + 1 < own.end_step && !is_within_reach(&atom, atom.steps[at])) at++;
        const int4 step = atom.steps[at];
        const int3 cells = step.xyz - (int3)(atom.cells[0], atom.cells[1], atom.cells[2]);
#pragma unroll
        for (uint axis = 0; axis < 3; axis++) {
            atom.image.shift[axis] = cells.x * own.multiples[0][axis] + cells.y * own.multiples[1][axis] + cells.z * own.multiples[2][axis];
        }
        atom.image.is_home = (step.x | step.y | step.z) == 0;
        images[to] = atom.image;
#pragma unroll
        for (uint axis = 0; axis < 3; axis++) rows[3 * to + axis] = shifted(atom.lattice, axis, atom.image.position[axis], atom.image.shift);
    }
}
