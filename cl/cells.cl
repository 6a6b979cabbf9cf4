// Puts rows in the cells of their nearest centres, and lists the tiles that a block of queries may need.
// docs/bounds.md derives the bound.
//
//     points:   find_homes -> start_planes -> measure_gaps
//     queries:  find_homes -> ... -> set_reaches -> mark_cells -> list_tiles
//
// Rows and centres come from `frame_rows`, in tiles of 64. A work-item sums the squared differences of eight rows
// and a *strip* of eight centres at a time, and 64 neighbouring work-items share a tile of each.
//
// A row's *key* is its square to the nearest centre, with that cell's number in the last bits. `planes` has two rows of
// words for each centre a, with a word for each cell b: the order key of the gap, and the *span*, which is at least
// twice the distance of the centres.

#define CELL_MASK 0x7ffu
#define UNDERFLOW 0x1p-100f

// The blocks of a chunk, and what follows them in their buffer.
#define WORDS(blocks) ((global uint *)(blocks))
#define FIRST_CELL(region) (region).x
#define CELL_END(region) (region).y
#define TO_FRAMED(region) as_float((region).z)

INLINE global const float8 *eight_of(global const float8 *tiles, uint nth, uint dimensions) {
    return tiles + (ulong)(nth / 8) * dimensions * 8 + nth % 8;
}

INLINE void sum_squares(global const float8 *rows, uint eight, global const float8 *centres, uint strip, uint dimensions,
                        float8 squares[8]) {
    global const float8 *own = eight_of(rows, eight, dimensions), *others = eight_of(centres, strip, dimensions);
#pragma unroll
    for (uint nth = 0; nth < 8; nth++) squares[nth] = 0.0f;
#pragma unroll 2
    for (uint column = 0; column < dimensions; column++) {
        const float8 a = own[column * 8], b = others[column * 8];
        const float values[8] = {a.s0, a.s1, a.s2, a.s3, a.s4, a.s5, a.s6, a.s7};
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) squares[nth] = fma(b - values[nth], b - values[nth], squares[nth]);
    }
}

// Where a work-item starts. So many `parts` of 64 work-items have the same rows, and the others follow `tiles` on.
typedef struct {
    uint eight, strip;
} Seat;

INLINE Seat own_seat(uint parts, uint tiles) {
    const uint item = get_global_id(0);
    const Seat seat = {item / 64 / parts * tiles * 8 + item % 8, item / 64 % parts * 8 + item / 8 % 8};
    return seat;
}

// No less than the true square that a key stands for.
INLINE float square_above(uint key, float slack) { return as_float(key | CELL_MASK) * (1.0f + slack) + UNDERFLOW; }

// The keys start at their highest.
kernel void find_homes(global const float8 *rows, global const float8 *centres, volatile global uint *keys, uint count,
                       uint dimensions, uint cells, uint parts) {
    const Seat seat = own_seat(parts, 1);
    if (seat.eight * 8 >= count) return;
    uint least[8];
#pragma unroll
    for (uint nth = 0; nth < 8; nth++) least[nth] = UINT_MAX;
    for (uint strip = seat.strip; strip < cells / 8; strip += parts * 8) {
        float8 squares[8];
        sum_squares(rows, seat.eight, centres, strip, dimensions, squares);
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) {
            const uint8 eight = (as_uint8(squares[nth]) & ~CELL_MASK) | (strip * 8 + (uint8)(0, 1, 2, 3, 4, 5, 6, 7));
            const uint4 four = min(eight.lo, eight.hi);
            least[nth] = min(least[nth], min(min(four.x, four.y), min(four.z, four.w)));
        }
    }
#pragma unroll
    for (uint nth = 0; nth < 8; nth++) {
        if (seat.eight * 8 + nth < count) atomic_min(keys + seat.eight * 8 + nth, least[nth]);
    }
}

kernel void start_planes(global const float *centres, global uint *planes, uint dimensions, uint cells, float slack) {
    const uint a = get_global_id(0) / cells, b = get_global_id(0) % cells;
    if (a >= cells) return;
    float square = 0.0f;
    for (uint column = 0; column < dimensions; column++) {
        const float step = centres[((ulong)(a / 64) * dimensions + column) * 64 + a % 64] -
                           centres[((ulong)(b / 64) * dimensions + column) * 64 + b % 64];
        square = fma(step, step, square);
    }
    planes[2 * a * cells + b] = order_key(as_uint(INFINITY));
    planes[(2 * a + 1) * cells + b] = as_uint(2.0f * sqrt(square * (1.0f + slack) + UNDERFLOW) * ROUND_UP);
}

INLINE void lower_gaps(volatile global uint *planes, uint cells, uint strip, uint cell, float8 least) {
    const float gaps[8] = {least.s0, least.s1, least.s2, least.s3, least.s4, least.s5, least.s6, least.s7};
#pragma unroll
    for (uint nth = 0; nth < 8; nth++) atomic_min(planes + 2 * (strip * 8 + nth) * cells + cell, order_key(as_uint(gaps[nth])));
}

// The gap of a centre and a cell is the least by which a point of the cell has a greater square to that centre than
// to its own. The points come cell after cell, so a work-item has few cells in its `tiles`.
kernel void measure_gaps(global const float8 *rows, global const float8 *centres, global const uint *keys,
                         volatile global uint *planes, uint count, uint dimensions, uint cells, uint tiles, float slack) {
    const Seat seat = own_seat(cells / 64, tiles);
    if (seat.eight * 8 >= count) return;
    uint cell = keys[seat.eight * 8] & CELL_MASK;
    float8 least = INFINITY;
    for (uint eight = seat.eight; eight < seat.eight + tiles * 8 && eight * 8 < count; eight += 8) {
        float8 squares[8];
        sum_squares(rows, eight, centres, seat.strip, dimensions, squares);
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) {
            const uint key = keys[min(eight * 8 + nth, count - 1)];
            if ((key & CELL_MASK) != cell) {
                lower_gaps(planes, cells, seat.strip, cell, least);
                cell = key & CELL_MASK;
                least = INFINITY;
            }
            least = fmin(least, squares[nth] * (1.0f - slack) - square_above(key, slack));
        }
    }
    lower_gaps(planes, cells, seat.strip, cell, least);
}

// A work-group for each block. It gives each query (its cell, its square to that, its reach, its block), where the
// reach is its radius among the framed rows. No cell is marked yet.
kernel void set_reaches(global uint4 *blocks, global const uint *keys, global const float *squares, global const float *radii,
                        global uint4 *reaches, uint cells, uint regions_at, uint marks_at, float slack) {
    const uint number = get_group_id(0);
    const uint4 block = blocks[number], region = blocks[regions_at + number];
    for (uint slot = block.x + get_local_id(0); slot < block.x + block.y; slot += get_local_size(0)) {
        const float framing = 0x1p-21f * length_above(squares[slot]) + 0x1p-48f;
        const float reach = (radii[slot] * TO_FRAMED(region) + framing) * ROUND_UP;
        reaches[slot] = (uint4)(keys[slot] & CELL_MASK, as_uint(square_above(keys[slot], slack)), as_uint(reach), number);
    }
    for (uint at = get_local_id(0); at < cells / 32; at += get_local_size(0)) WORDS(blocks)[marks_at + number * (cells / 32) + at] = 0;
}

// A bit for each cell of a strip that the query may need, given its squares to their centres.
INLINE uint cells_in_reach(global const uint8 *planes, uint cells, uint strip, uint4 query, float8 squares, float slack) {
    const uint8 keys = planes[2 * query.x * (cells / 8) + strip];
    const float8 gaps = as_float8(keys ^ (~as_uint8(as_int8(keys) >> 31) | 0x80000000u));
    const float8 spans = as_float8(planes[(2 * query.x + 1) * (cells / 8) + strip]);
    const int8 is_beyond = gaps + (squares * (1.0f - slack) - as_float(query.y)) > spans * as_float(query.z);
    const int8 bits = ~is_beyond & (int8)(1, 2, 4, 8, 16, 32, 64, 128);
    const int4 four = bits.lo | bits.hi;
    return four.x | four.y | four.z | four.w;
}

INLINE uint cells_below(uint end, uint strip) { return (1u << min(sub_sat(end, strip * 8), 8u)) - 1; }

// A query that may need a cell of another region cannot be settled in its own frame, and gets a NaN for its radius.
kernel void mark_cells(global const float8 *rows, global const float8 *centres, global const uint8 *planes,
                       global const uint4 *reaches, global uint4 *blocks, global float *radii, uint count, uint dimensions,
                       uint cells, uint parts, uint regions_at, uint marks_at, float slack) {
    const Seat seat = own_seat(parts, 1);
    if (seat.eight * 8 >= count) return;
    for (uint strip = seat.strip; strip < cells / 8; strip += parts * 8) {
        float8 squares[8];
        sum_squares(rows, seat.eight, centres, strip, dimensions, squares);
        volatile global uint *marks = WORDS(blocks) + marks_at + strip / 4;
        uint block = reaches[seat.eight * 8].w, needed = 0;
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) {
            const uint slot = min(seat.eight * 8 + nth, count - 1);
            const uint4 query = reaches[slot];
            const uint own = cells_in_reach(planes, cells, strip, query, squares[nth], slack);
            if (!own) continue;
            if (query.w != block && needed) atomic_or(marks + block * (cells / 32), needed << strip % 4 * 8);
            needed = query.w == block ? needed | own : own;
            block = query.w;
            const uint4 region = blocks[regions_at + block];
            if (own & (cells_below(FIRST_CELL(region), strip) | ~cells_below(CELL_END(region), strip))) radii[slot] = NAN;
        }
        if (needed) atomic_or(marks + block * (cells / 32), needed << strip % 4 * 8);
    }
}

// A work-group for each block, whose list gets the tiles of the marked cells in its region. Each list has `room` words.
kernel void list_tiles(global uint4 *blocks, global const uint *first_tiles, uint cells, uint regions_at, uint marks_at,
                       uint lists_at, uint room) {
    local uint listed;
    const uint number = get_group_id(0), start = lists_at + number * room;
    const uint4 region = blocks[regions_at + number];
    if (get_local_id(0) == 0) listed = 0;
    MEET(CLK_LOCAL_MEM_FENCE);
    for (uint cell = FIRST_CELL(region) + get_local_id(0); cell < CELL_END(region); cell += get_local_size(0)) {
        if (!(WORDS(blocks)[marks_at + number * (cells / 32) + cell / 32] >> cell % 32 & 1)) continue;
        const uint first = first_tiles[cell], tiles = first_tiles[cell + 1] - first, at = start + group_add(&listed, tiles);
        for (uint nth = 0; nth < tiles; nth++) WORDS(blocks)[at + nth] = first + nth;
    }
    MEET(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) != 0) return;
    WORDS(blocks)[number * 4 + 2] = start;
    WORDS(blocks)[number * 4 + 3] = listed;
}
