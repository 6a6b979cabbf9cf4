// Periodic cells and the images of atoms, as in `model/lattice.rs`.
//
//     lattices:  a Lattice for each structure | the steps, as int4

typedef struct {
    double cell[3][3], duals[3][3], reaches[3], sizes[3], farthest, radius;
    int multiples[3][3];
    uint first_step, end_step, end;
} Lattice;

typedef struct __attribute__((aligned(16))) {
    double position[3];
    int shift[3];
    uint atom, structure, is_home;
} Image;

// One axis of a position or of a difference of two, moved by a shift, as the contract does it.
INLINE double moved(double from, const int *shift, double first, double second, double third) {
    return from + fma((double)shift[2], third, fma((double)shift[1], second, shift[0] * first));
}

INLINE double shifted(global const Lattice *lattice, uint axis, double from, const int *shift) {
    return moved(from, shift, lattice->cell[0][axis], lattice->cell[1][axis], lattice->cell[2][axis]);
}

// Writes the shift from an atom's home image to another image, and gives their distance by the contract.
INLINE double measure_images(global const Lattice *lattices, const Image *own, const Image *other, int *shift) {
#pragma unroll
    for (uint axis = 0; axis < 3; axis++) shift[axis] = other->shift[axis] - own->shift[axis];
    double square = 0.0;
#pragma unroll
    for (uint axis = 0; axis < 3; axis++) {
        const double step = shifted(lattices + own->structure, axis, other->position[axis] - own->position[axis], shift);
        square = fma(step, step, square);
    }
    return sqrt(square);
}
