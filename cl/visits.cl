// Finds the cells that each query of a chunk may need, and gathers their visitors for a scan. It follows cells.cl.
//
//     leave_homes -> set_reaches -> mark_cells -> count_visits -> gather_visits -> scan -> collect_hits
//                                                                 in as many convoys as the room takes
//
// `marks` has three parts. The last has a row of `words` for each cell, with a bit for each query, and the second says for
// each such word how many bits come before it in its row.
//
//     | the visits of each cell | ranks | bits |

#define RANKS(marks, cell) ((marks) + cells + (cell) * words)
#define BITS(marks, cell) ((global ulong *)RANKS(marks, cells) + (cell) * words)

// Each block of the chunk has a region.
#define FIRST_CELL(region) (region).x
#define CELL_END(region) (region).y
#define TO_FRAMED(region) as_float((region).z)

#define MOST_COUNTING_ITEMS 256

// A work-group for each block. It adds each query's radius to its reach, notes where it is packed, and empties its pocket.
kernel void set_reaches(global const uint4 *blocks, global const float *radii, global Note *notes, global uint *positions,
                        global uint *counts, uint block_size, uint regions_at) {
    const uint number = get_group_id(0);
    const uint4 block = blocks[number], region = blocks[regions_at + number];
    for (uint within = get_local_id(0); within < block.y; within += get_local_size(0)) {
        const uint slot = block.x + within;
        notes[slot].reach = (radii[slot] * TO_FRAMED(region) + notes[slot].reach) * ROUND_UP;
        positions[slot] = number * block_size + within;
        counts[slot] = 0;
    }
}

// A bit for each cell of a strip that a query may need, given its sums for their centres.
INLINE uint cells_in_reach(global const uint8 *planes, uint cells, uint strip, uint home, float reach, float8 sums, float slack) {
    const uint8 keys = planes[2 * home * (cells / 8) + strip];
    const float8 gaps = as_float8(keys ^ (~as_uint8(as_int8(keys) >> 31) | 0x80000000u));
    const float8 spans = as_float8(planes[(2 * home + 1) * (cells / 8) + strip]);
    const int8 is_beyond = gaps + sums > spans * (reach - spans * (1.0f - 4.0f * slack - 0x1p-16f));
    const int8 bits = ~is_beyond & (int8)(1, 2, 4, 8, 16, 32, 64, 128);
    const int4 four = bits.lo | bits.hi;
    return four.x | four.y | four.z | four.w;
}

// How far from the first one's centre eight queries reach together, if that is the centre of them all.
INLINE float common_reach(global const Note *notes, uint first, uint count) {
    const uint home = notes[min(first, count - 1)].home;
    float reach = 0.0f;
#pragma unroll
    for (uint nth = 0; nth < 8; nth++) {
        const Note query = notes[min(first + nth, count - 1)];
        reach = fmax(reach, query.home == home && query.reach < INFINITY ? (query.reach + query.length) * ROUND_UP : INFINITY);
    }
    return reach;
}

INLINE uint cells_below(uint end, uint strip) { return (1u << min(sub_sat(end, strip * 8), 8u)) - 1; }

// A query that may need a cell of another region cannot be settled in its own frame, and gets a NaN for its radius.
kernel void mark_cells(global const float8 *rows, global const Note *notes, global const float8 *centres, global const uint8 *planes,
                       global const uint4 *blocks, global const uint *positions, global float *radii, global uint *marks,
                       uint count, uint dimensions, uint cells, uint words, uint parts, uint block_size, uint regions_at, float slack) {
    const Seat seat = own_seat(parts, 1);
    if (seat.row / 64 >= words) return;
    const uint home = notes[min(seat.row, count - 1)].home;
    const float reach = common_reach(notes, seat.row, count);
    for (uint strip = seat.strip; strip < cells / 8; strip += parts * 8) {
        uint8 visitors = 0;
        if (cells_in_reach(planes, cells, strip, home, reach, 0.0f, slack)) {
            float8 sums[8];
            take_products(rows, notes, seat.row, count, centres, strip, dimensions, sums);
#pragma unroll
            for (uint nth = 0; nth < 8; nth++) {
                const uint slot = seat.row + nth;
                const Note query = notes[min(slot, count - 1)];
                const uint needed = cells_in_reach(planes, cells, strip, query.home, query.reach, sums[nth], slack);
                if (!needed || slot >= count) continue;
                const uint4 region = blocks[regions_at + positions[slot] / block_size];
                const uint own = needed & cells_below(CELL_END(region), strip) & ~cells_below(FIRST_CELL(region), strip);
                if (own != needed) radii[slot] = NAN;
                visitors |= ((uint8)own >> (uint8)(0, 1, 2, 3, 4, 5, 6, 7) & 1) << nth;
            }
        }
        const uint bytes[8] = {visitors.s0, visitors.s1, visitors.s2, visitors.s3, visitors.s4, visitors.s5, visitors.s6, visitors.s7};
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) ((global uchar *)BITS(marks, strip * 8 + nth))[seat.row / 8] = bytes[nth];
    }
}

// A work-group for each cell.
kernel void count_visits(global uint *marks, uint cells, uint words) {
    local uint shares[MOST_COUNTING_ITEMS];
    const uint cell = get_group_id(0), item = get_local_id(0), items = get_local_size(0);
    const uint first = words * item / items, end = words * (item + 1) / items;
    uint own = 0, before = 0;
    for (uint word = first; word < end; word++) own += popcount(BITS(marks, cell)[word]);
    shares[item] = own;
    MEET(CLK_LOCAL_MEM_FENCE);
    for (uint other = 0; other < item; other++) before += shares[other];
    for (uint word = first; word < end; word++) {
        RANKS(marks, cell)[word] = before;
        before += popcount(BITS(marks, cell)[word]);
    }
    if (item + 1 == items) marks[cell] = before;
}

INLINE uint nth_set_bit(ulong bits, uint nth) {
    uint at = 0;
#pragma unroll
    for (uint width = 32; width > 0; width /= 2) at += popcount(bits << (64 - at - width)) <= nth ? width : 0;
    return at;
}

// A work-group for each block of a convoy. Those are followed by each one's cell, and the first of its visits there. It copies
// the packed queries from tiles of `query_rows` to tiles of `visit_rows`. The last visit stands in for those that pad its tile.
kernel void gather_visits(global const uint4 *blocks, global const uint *marks, global const uint *positions,
                          global const uint *restrict queries, global const float *cutoffs, global const uint *labels,
                          global uint *restrict visits, global float *visit_cutoffs, global uint *visit_labels, global uint *visitors,
                          uint cells, uint words, uint units, uint unit_words, uint query_rows, uint visit_rows) {
    const uint4 block = blocks[get_group_id(0)];
    const uint2 source = ((global const uint2 *)(blocks + get_num_groups(0)))[get_group_id(0)];
    const uint padded = (block.y + visit_rows - 1) / visit_rows * visit_rows;
    for (uint within = get_local_id(0); within < padded; within += get_local_size(0)) {
        const uint nth = source.y + min(within, block.y - 1), word = cloud_holding(RANKS(marks, source.x), words, nth);
        const uint slot = 64 * word + nth_set_bit(BITS(marks, source.x)[word], nth - RANKS(marks, source.x)[word]), visit = block.x + within;
        visitors[visit] = slot, visit_cutoffs[visit] = cutoffs[slot], visit_labels[visit] = labels[slot];
        const ulong from = unit_at(positions[slot], 0, units, query_rows), to = unit_at(visit, 0, units, visit_rows);
#pragma unroll 4
        for (uint unit = 0; unit < units; unit++) {
            if (unit_words == 4) {
                ((global uint4 *)visits)[to + unit * visit_rows] = ((global const uint4 *)queries)[from + unit * query_rows];
            } else {
                visits[to + unit * visit_rows] = queries[from + unit * query_rows];
            }
        }
    }
}

// A work-item for each row of a convoy's blocks. It adds a visit's hits to those of its query.
kernel void collect_hits(global const uint4 *blocks, global const uint *visitors, global const uint2 *restrict visit_hits,
                         global const uint *visit_counts, global uint2 *restrict hits, volatile global uint *counts,
                         uint block_count, uint block_size, uint visit_room, uint pocket_room) {
    const uint visit = get_global_id(0), number = visit / block_size;
    if (number >= block_count || visit % block_size >= blocks[number].y) return;
    const uint count = min(visit_counts[visit], visit_room);
    if (count == 0) return;
    const uint query = visitors[visit], first = atomic_add(counts + query, count), fitting = min(count, sub_sat(pocket_room, first));
#pragma unroll 4
    for (uint nth = 0; nth < fitting; nth++) hits[query * pocket_room + first + nth] = visit_hits[visit * visit_room + nth];
}
