// A neighbour list of fixed room that the host has no hand in, as a CUDA graph needs. It reads the cells on the
// device, and meets every pair of a structure's atoms. docs/bounds.md says why it tries enough shifts.
//
// Work-item (i, p) takes atom i and part p of its structure. A first launch counts its pairs, and a second writes them.
//
//     summary:  | whether the input is at fault | the number of pairs, in two words | a word of `add_up` |
//
// Parameters
//   ELEMENT  the type of the positions

// Past these limits, the input is at fault.
#define MOST_CELLS_AWAY 0x1p12
#define MOST_SHIFTS 0x1p16

// Vectors and duals are zero for an axis that is not periodic.
typedef struct {
    double3 vectors[3], duals[3];
    double reaches[3];
    bool is_sound;
} Cell;

INLINE double product_of(double3 one, double3 other) { return fma(one.x, other.x, fma(one.y, other.y, one.z * other.z)); }
INLINE double magnitude_of(double3 vector) { return fabs(vector.x) + fabs(vector.y) + fabs(vector.z); }
INLINE double3 across(double3 one, double3 other) { return one.yzx * other.zxy - one.zxy * other.yzx; }

#define FOR_AXES(name) _Pragma("unroll") for (uint name = 0; name < 3; name++)

// `axes` has a bit for each periodic one.
INLINE Cell cell_of(global const double *vectors, uint axes, double radius) {
    Cell cell;
    double size = 0.0, shifts = 1.0;
    FOR_AXES(axis) {
        cell.vectors[axis] = axes >> axis & 1 ? vload3(axis, vectors) : (double3)0.0;
        size += magnitude_of(cell.vectors[axis]);
    }
    cell.is_sound = true;
    FOR_AXES(axis) {
        // A dual lies across the other periodic vectors.
        const double3 own = cell.vectors[axis], next = cell.vectors[(axis + 1) % 3], last = cell.vectors[(axis + 2) % 3];
        const double3 way = axes == 7 ? across(next, last) : popcount(axes) == 2 ? across(next + last, across(own, next + last)) : own;
        const double3 dual = cell.duals[axis] = axes >> axis & 1 ? way / product_of(way, own) : (double3)0.0;
        const double error = fabs(product_of(dual, own) - (axes >> axis & 1)) + fabs(product_of(dual, next)) + fabs(product_of(dual, last));
        cell.is_sound &= error <= 0x1p-30 && size * magnitude_of(dual) <= 0x1p20;
        cell.reaches[axis] = radius * sqrt(product_of(dual, dual)) + 0x1p-12;
        shifts *= 2.0 * cell.reaches[axis] + 1.0;
    }
    cell.is_sound &= shifts <= MOST_SHIFTS;
    return cell;
}

INLINE double3 position_of(global const ELEMENT *positions, uint atom) {
    global const ELEMENT *row = positions + (ulong)atom * 3;
    return (double3)(PASTE(widen_, ELEMENT)(row, 0), PASTE(widen_, ELEMENT)(row, 1), PASTE(widen_, ELEMENT)(row, 2));
}

// The first atom whose structure is at least this one.
INLINE uint first_atom_of(global const long *batch, uint count, long structure) {
    uint low = 0, high = count;
    while (low < high) {
        const uint middle = low + (high - low) / 2;
        if (batch[middle] < structure) low = middle + 1;
        else high = middle;
    }
    return low;
}

INLINE void store_pair(global long *pairs, global int *shifts, ulong at, long own, long other, int3 shift) {
    vstore2((long2)(own, other), at, pairs);
    vstore3(shift, at, shifts);
}

// With one cell, that serves all the structures. With no batch, there is one structure.
kernel void meet_all_atoms(global const ELEMENT *positions, global const double *vectors, global const uint *axes,
                           global const long *batch, global uint *lengths, global const ulong *starts, global uint *summary,
                           global long *pairs, global int *shifts, global double *distances, global long *total, uint count,
                           uint parts, uint cells, uint has_batch, uint is_half, uint writes, uint rounding, ulong capacity,
                           ulong radius) {
    const ulong listed = !writes ? 0 : summary[0] ? capacity + 1 : upsample(summary[2], summary[1]);
    if (writes) {
        for (ulong at = (summary[0] ? 0 : listed) + get_global_id(0); at < capacity; at += get_global_size(0)) {
            store_pair(pairs, shifts, at, -1, -1, (int3)0);
            store_distance(distances, at, listed > capacity ? NAN : INFINITY, rounding);
        }
        if (get_global_id(0) == 0) *total = listed;
    }
    const uint own = get_global_id(0) % count, part = get_global_id(0) / count;
    if (part >= parts || (writes && summary[0])) return;

    const long structure = has_batch ? batch[own] : 0;
    const bool is_in_order = !has_batch || own == 0 || batch[own - 1] <= structure;
    const uint number = cells > 1 ? clamp(structure, 0l, (long)cells - 1) : 0;
    const Cell cell = cell_of(vectors + 9 * (ulong)number, axes[number], as_double(radius));
    const double3 home = position_of(positions, own);
    bool is_sound = cell.is_sound && is_in_order && (cells == 1 || number == structure) && magnitude_of(home) < INFINITY;
    FOR_AXES(axis) {
        is_sound &= fabs(product_of(home, cell.duals[axis])) <= MOST_CELLS_AWAY;
        is_sound &= magnitude_of(home) * magnitude_of(cell.duals[axis]) <= 0x1p30;
    }

    const uint end = has_batch && structure < LONG_MAX ? max(first_atom_of(batch, count, structure + 1), own + 1) : count;
    const uint start = is_half ? own : has_batch ? min(first_atom_of(batch, count, structure), own) : 0;
    const uint last = start + (ulong)(end - start) * (part + 1) / parts;
    const ulong first_pair = writes ? starts[(ulong)own * parts + part] : 0;
    uint found = 0;
    for (uint other = start + (ulong)(end - start) * part / parts; is_sound && other < last; other++) {
        const double3 step = position_of(positions, other) - home;
        double cells_apart[3];
        bool is_near = true;
        FOR_AXES(axis) {
            cells_apart[axis] = product_of(step, cell.duals[axis]);
            // The sum has no room for a fraction.
            const double whole = (cells_apart[axis] + 0x1.8p52) - 0x1.8p52;
            is_near &= (fabs(cells_apart[axis] - whole) <= cell.reaches[axis]) & (fabs(whole) <= 4.0 * MOST_CELLS_AWAY);
        }
        if (!is_near) continue;

        int least[3], most[3], shift[3];
        FOR_AXES(axis) {
            least[axis] = convert_int_rtp(-cells_apart[axis] - cell.reaches[axis]);
            most[axis] = convert_int_rtn(-cells_apart[axis] + cell.reaches[axis]);
        }
#define FOR_SHIFTS(axis) for (shift[axis] = least[axis]; shift[axis] <= most[axis]; shift[axis]++)
#define MOVED(of) moved(step.of, shift, cell.vectors[0].of, cell.vectors[1].of, cell.vectors[2].of)
        FOR_SHIFTS(0) FOR_SHIFTS(1) FOR_SHIFTS(2) {
            const double x = MOVED(x), y = MOVED(y), z = MOVED(z), square = fma(z, z, fma(y, y, x * x));
            if (!(square <= 1.01 * as_double(radius) * as_double(radius) + 0x1p-1000 && sqrt(square) <= as_double(radius))) continue;
            const int leading = shift[0] ? shift[0] : shift[1] ? shift[1] : shift[2];
            if (other == own && (is_half ? leading <= 0 : leading == 0)) continue;
            if (writes && first_pair + found < capacity) {
                store_pair(pairs, shifts, first_pair + found, own, other, (int3)(shift[0], shift[1], shift[2]));
                store_distance(distances, first_pair + found, listed > capacity ? NAN : sqrt(square), rounding);
            }
            found = add_sat(found, 1u);
        }
    }
    if (writes) return;
    lengths[(ulong)own * parts + part] = found;
    if (!is_sound || found == UINT_MAX) atomic_or(summary, 1);
}
