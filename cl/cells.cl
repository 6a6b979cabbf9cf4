// Puts rows in the cells of their nearest centres, and measures the planes between those. visits.cl applies them, and
// docs/bounds.md derives the bound.
//
//     any rows:  start_homes -> find_homes -> count_homes -> place_rows
//     points:    start_planes -> leave_homes -> measure_gaps
//
// Rows come from `frame_rows`, in tiles of 64. So do the centres, whose last column is half of their square. A work-item
// multiplies eight rows by a *strip* of eight centres at a time, and 64 neighbouring work-items share a tile of each.
//
// `planes` has two rows of words for each centre a, with a word for each cell b: the order key of their gap, and then their
// *span*, which is at least the distance of the centres. `slack` is what a sum of products may err by.

#define CELL_MASK 0x7ffu

#define UNDERFLOW 0x1p-100f

// What is known of a row in a slot. Its products start at its lift, and it lies at most `length` from its centre.
typedef struct __attribute__((aligned(16))) {
    float lift, reach, length;
    uint home;
} Note;

INLINE ulong value_at(uint row, uint column, uint columns) { return ((ulong)(row / 64) * columns + column) * 64 + row % 64; }

// Gives each row's lift less its product with each centre. The last row stands in for those that pad its tile.
INLINE void take_products(global const float8 *rows, global const Note *notes, uint first, uint count, global const float8 *centres,
                          uint strip, uint dimensions, float8 sums[8]) {
    global const float8 *own = rows + value_at(first, 0, dimensions) / 8, *others = centres + value_at(strip * 8, 0, dimensions + 1) / 8;
#pragma unroll
    for (uint nth = 0; nth < 8; nth++) sums[nth] = notes[min(first + nth, count - 1)].lift;
    // Unrolled further, it takes so many registers that too few work-items run at once.
#pragma unroll 2
    for (uint column = 0; column < dimensions; column++) {
        const float8 a = own[column * 8], b = others[column * 8];
        const float values[8] = {a.s0, a.s1, a.s2, a.s3, a.s4, a.s5, a.s6, a.s7};
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) sums[nth] = fma((float8)(-values[nth]), b, sums[nth]);
    }
}

// A work-item's first row and first strip. So many `parts` of 64 work-items have the same rows, and the next have those `tiles` on.
typedef struct {
    uint row, strip;
} Seat;

INLINE Seat own_seat(uint parts, uint tiles) {
    const uint item = get_global_id(0);
    const Seat seat = {item / 64 / parts * tiles * 64 + item % 4 * 8 + (item & 32), item / 64 % parts * 8 + item / 4 % 8};
    return seat;
}

// A row's key is half of its square to a centre, with that cell's number in the last bits.
kernel void start_homes(global const float *rows, global Note *notes, global uint *keys, uint count, uint dimensions) {
    const uint slot = get_global_id(0);
    if (slot >= count) return;
    float square = 0.0f;
#pragma unroll 8
    for (uint column = 0; column < dimensions; column++) {
        const float value = rows[value_at(slot, column, dimensions)];
        square = fma(value, value, square);
    }
    notes[slot].lift = 0.5f * square;
    keys[slot] = UINT_MAX;
}

// The bound holds whichever cell a row is put in, so rounding does no harm here.
kernel void find_homes(global const float8 *rows, global const Note *notes, global const float8 *centres, volatile global uint *keys,
                       uint count, uint dimensions, uint cells, uint parts) {
    const Seat seat = own_seat(parts, 1);
    if (seat.row >= count) return;
    uint least[8];
#pragma unroll
    for (uint nth = 0; nth < 8; nth++) least[nth] = UINT_MAX;
    for (uint strip = seat.strip; strip < cells / 8; strip += parts * 8) {
        float8 sums[8];
        take_products(rows, notes, seat.row, count, centres, strip, dimensions, sums);
        const float8 halves = centres[value_at(strip * 8, dimensions, dimensions + 1) / 8];
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) {
            const uint8 eight = (as_uint8(sums[nth] + halves) & (INT_MAX - CELL_MASK)) | (strip * 8 + (uint8)(0, 1, 2, 3, 4, 5, 6, 7));
            const uint4 four = min(eight.lo, eight.hi);
            least[nth] = min(least[nth], min(min(four.x, four.y), min(four.z, four.w)));
        }
    }
#pragma unroll
    for (uint nth = 0; nth < 8; nth++) {
        if (seat.row + nth < count) atomic_min(keys + seat.row + nth, least[nth]);
    }
}

// Counts the rows in each cell. If it `has_keys`, it first writes each row's cell to `homes`.
kernel void count_homes(global const uint *keys, global uint *homes, volatile global uint *sizes, global const uint *chunk_rows,
                        uint chunk_start, uint first, uint count, uint has_keys) {
    const uint slot = get_global_id(0);
    if (slot >= count) return;
    const uint row = row_in_chunk(chunk_rows, chunk_start, first + slot);
    if (has_keys) homes[row] = keys[slot] & CELL_MASK;
    atomic_inc(sizes + homes[row]);
}

// `places` start as the first of each cell.
kernel void place_rows(global const uint *homes, volatile global uint *places, global uint *order, global const uint *chunk_rows,
                       uint chunk_start, uint count) {
    if (get_global_id(0) >= count) return;
    const uint row = row_in_chunk(chunk_rows, chunk_start, get_global_id(0));
    order[atomic_inc(places + homes[row])] = row;
}

// Takes each row from its own centre, so that the error of its products grows only with its distance from that. Its lift
// is its product with that centre, less that error, and its reach is what framing may have moved it and a point by.
kernel void leave_homes(global float *rows, global const float *centres, global const uint *homes, global Note *notes,
                        global const uint *chunk_rows, uint chunk_start, uint first, uint count, uint dimensions, float slack) {
    const uint slot = get_global_id(0);
    if (slot / 64 * 64 >= count) return;
    const uint home = homes[row_in_chunk(chunk_rows, chunk_start, first + min(slot, count - 1))];
    float product = 0.0f, square = 0.0f;
#pragma unroll 8
    for (uint column = 0; column < dimensions; column++) {
        const float centre = centres[value_at(home, column, dimensions + 1)], step = rows[value_at(slot, column, dimensions)] - centre;
        rows[value_at(slot, column, dimensions)] = step;
        product = fma(step, centre, product);
        square = fma(step, step, square);
    }
    const float own = length_above(square + UNDERFLOW);
    const float centre = length_above(2.0f * centres[value_at(home, dimensions, dimensions + 1)] + UNDERFLOW);
    const Note note = {product - slack * own * (3.0f * centre + 0.5f * own) - 2.0f * UNDERFLOW, 0x1p-21f * (own + centre) + 0x1p-48f, own, home};
    if (slot < count) notes[slot] = note;
}

kernel void start_planes(global const float *centres, global uint *planes, uint dimensions, uint cells, float slack) {
    const uint a = get_global_id(0) / cells, b = get_global_id(0) % cells;
    if (a >= cells) return;
    float square = 0.0f;
    for (uint column = 0; column < dimensions; column++) {
        const float step = centres[value_at(a, column, dimensions + 1)] - centres[value_at(b, column, dimensions + 1)];
        square = fma(step, step, square);
    }
    planes[2 * a * cells + b] = order_key(as_uint(INFINITY));
    planes[(2 * a + 1) * cells + b] = as_uint(sqrt(square * (1.0f + slack) + UNDERFLOW) * ROUND_UP);
}

INLINE void lower_gaps(volatile global uint *planes, uint cells, uint strip, uint cell, float8 least) {
    const float gaps[8] = {least.s0, least.s1, least.s2, least.s3, least.s4, least.s5, least.s6, least.s7};
#pragma unroll
    for (uint nth = 0; nth < 8; nth++) atomic_min(planes + 2 * (strip * 8 + nth) * cells + cell, order_key(as_uint(gaps[nth])));
}

// The gap of a centre and a cell is the least sum that a point of the cell has for that centre. The points come cell
// after cell, so a work-item has few cells in its `tiles`.
kernel void measure_gaps(global const float8 *rows, global const Note *notes, global const float8 *centres, volatile global uint *planes,
                         uint count, uint dimensions, uint cells, uint tiles) {
    const Seat seat = own_seat(cells / 64, tiles);
    if (seat.row >= count) return;
    uint cell = notes[seat.row].home;
    float8 least = INFINITY;
    for (uint first = seat.row; first < min(seat.row + tiles * 64, count); first += 64) {
        float8 sums[8];
        take_products(rows, notes, first, count, centres, seat.strip, dimensions, sums);
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) {
            const uint home = notes[min(first + nth, count - 1)].home;
            if (home != cell) {
                lower_gaps(planes, cells, seat.strip, cell, least);
                cell = home;
                least = INFINITY;
            }
            least = fmin(least, sums[nth]);
        }
    }
    lower_gaps(planes, cells, seat.strip, cell, least);
}
