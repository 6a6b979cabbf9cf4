// The `tiled` strategies: register-tiled sums for any GPU. scan.cl has the contract. A unit is one
// word: a coordinate in f32, or with dot4.cl four of them in int8.
//
// A work-group takes BLOCK queries against one tile of 128 points after another. DEPTH units
// of both pass through local memory at a time, while the next DEPTH wait in registers.
//
//                      points:  0 ....... 63 | 64 ...... 127
//                              +-------------+--------------+
//     work-item (row, lane):   |  4 at lane  |  4 at lane   |   for 4 queries at `row`
//                              +-------------+--------------+   in each of BANDS bands
//
// Parameters
//   ROWS      rows of 16 work-items
//   BANDS     groups of four queries that a work-item holds
//   DEPTH     units per step; it divides `units`
//   UNROLLED  how many of them the compiler may interleave
//   HOISTS_TOO_MUCH  1 if it would spill to keep each query's addresses in registers throughout

#define GROUP_SIZE (ROWS * LANES)
#define BLOCK (ROWS * BANDS * 4)
#define POINT_VECTORS (DEPTH * 32)
#define QUERY_VECTORS (DEPTH * BLOCK / 4)
#define LOADS(vectors) (((vectors) + GROUP_SIZE - 1) / GROUP_SIZE)

// What depends on this is not worked out before the loop over the tiles. There are never 2^31 of them.
#define UNKNOWN_ZERO(tile) (HOISTS_TOO_MUCH ? (tile) >> 31 : 0)

#ifndef SUB_GROUP_ATTRIBUTE
#define SUB_GROUP_ATTRIBUTE
#endif

// Loads this work-item's share of a step's vectors into its registers.
INLINE void load_step(SUM4 *to, global const SUM4 *from, uint vectors) {
#pragma unroll
    for (uint load = 0; load < LOADS(vectors); load++) {
        const uint at = (uint)get_local_id(0) + load * GROUP_SIZE;
        if (vectors % GROUP_SIZE == 0 || at < vectors) to[load] = from[at];
    }
}

INLINE void store_step(local SUM4 *to, const SUM4 *from, uint vectors) {
#pragma unroll
    for (uint load = 0; load < LOADS(vectors); load++) {
        const uint at = (uint)get_local_id(0) + load * GROUP_SIZE;
        if (vectors % GROUP_SIZE == 0 || at < vectors) to[at] = from[load];
    }
}

INLINE uint row_in_block(uint row, uint held) { return (held / 4 * ROWS + row) * 4 + held % 4; }

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) SUB_GROUP_ATTRIBUTE
void distance_scores(DISTANCE_PARAMETERS(SUM4, SUM4)) {
    local SUM4 point_stages[2][POINT_VECTORS];
    local SUM4 query_stages[2][QUERY_VECTORS];
    local uint tallies[BLOCK];
    local SUM block_cutoffs[BLOCK];

    const uint item = get_local_id(0), lane = item % LANES, row = item / LANES;
    const Share share = own_share(blocks, block_size, query_count, tiles);
    const uint steps = units / DEPTH, start = share.first_tile, end = share.tile_end;
    global const SUM4 *block = queries + (ulong)get_group_id(0) * steps * QUERY_VECTORS;
    global const SUM4 *stream = points + (ulong)start * steps * POINT_VECTORS;

    for (uint at = item; at < BLOCK; at += GROUP_SIZE) {
        tallies[at] = 0;
        block_cutoffs[at] = as_bar(initial_bar(cutoffs, share.first_query + at, share.query_end, sampling));
    }
    for (uint at = item; at < POINT_VECTORS; at += GROUP_SIZE) point_stages[0][at] = stream[at];
    for (uint at = item; at < QUERY_VECTORS; at += GROUP_SIZE) query_stages[0][at] = block[at];
    barrier(CLK_LOCAL_MEM_FENCE);

    // `overflowed` has a bit for each query held.
    uint stage = 0, overflowed = 0;
    for (uint tile = start; tile < end; tile++) {
        SUM4 left[BANDS * 4], right[BANDS * 4];
#pragma unroll
        for (uint held = 0; held < BANDS * 4; held++) {
            left[held] = FIRST_SUM(biases[tile * 32 + lane]);
            right[held] = FIRST_SUM(biases[tile * 32 + LANES + lane]);
        }

        for (uint step = 1; step <= steps; step++) {
            // The very last step has no successor, and loads itself again.
            if (step < steps || tile + 1 < end) stream += POINT_VECTORS;
            global const SUM4 *query_step = block + (step < steps ? step : 0) * QUERY_VECTORS;
            SUM4 next_points[LOADS(POINT_VECTORS)], next_queries[LOADS(QUERY_VECTORS)];
            load_step(next_points, stream, POINT_VECTORS);
            load_step(next_queries, query_step, QUERY_VECTORS);

#pragma unroll UNROLLED
            for (uint column = 0; column < DEPTH; column++) {
                const SUM4 first = point_stages[stage][column * 32 + lane];
                const SUM4 second = point_stages[stage][column * 32 + LANES + lane];
#pragma unroll
                for (uint band = 0; band < BANDS; band++) {
                    const SUM4 own = query_stages[stage][(column * BANDS + band) * ROWS + row];
                    const SUM values[4] = {own.x, own.y, own.z, own.w};
#pragma unroll
                    for (uint within = 0; within < 4; within++) {
                        const uint held = band * 4 + within;
                        left[held] = ACCUMULATE(left[held], values[within], first);
                        right[held] = ACCUMULATE(right[held], values[within], second);
                    }
                }
            }

            stage ^= 1;
            store_step(point_stages[stage], next_points, POINT_VECTORS);
            store_step(query_stages[stage], next_queries, QUERY_VECTORS);
            barrier(CLK_LOCAL_MEM_FENCE);
        }

#pragma unroll
        for (uint held = 0; held < BANDS * 4; held++) {
            const uint in_block = row_in_block(row, held) + UNKNOWN_ZERO(tile), query = share.first_query + in_block;
#ifdef WEIGHED
            left[held] = WEIGHED(left[held], biases[tile * 32 + lane]);
            right[held] = WEIGHED(right[held], biases[tile * 32 + LANES + lane]);
#endif
#ifdef LABELS_ALLOW
            const uint label = query_labels[min(query, share.query_end - 1)];
            left[held] = LABELS_ALLOW(vload4(tile * 32 + lane, point_labels), label) ? left[held] : LOWEST_SUM;
            right[held] = LABELS_ALLOW(vload4(tile * 32 + LANES + lane, point_labels), label) ? right[held] : LOWEST_SUM;
#endif
            const SUM4 pairs = LARGER(left[held], right[held]);
            const SUM best = LARGER(LARGER(pairs.x, pairs.y), LARGER(pairs.z, pairs.w));
            const SUM cutoff = block_cutoffs[in_block];
            // An integer sample can be below the first bar, and must still be written.
            if (sampling ? query >= share.query_end : best < cutoff || overflowed >> held & 1) continue;

            if (sampling) {
                // The best so far lives in global memory, which leaves the scan more registers.
                const float earlier = tile > start ? -as_float(found[pocket_of(query) * LANES + lane]) : cutoff;
                write_sample(found, query, lane, fmax((float)best, earlier));
                continue;
            }
            const SUM4 a = left[held], b = right[held];
            const SUM scores[8] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
#pragma unroll
            for (uint within = 0; within < 8; within++) {
                if (scores[within] < cutoff) continue;
                const uint position = tile * 128 + within / 4 * 64 + lane * 4 + within % 4;
                const uint slot = atomic_inc(tallies + in_block);
                if (!write_hit(POCKETS, pocket_of(query), slot, scores[within], position)) {
                    overflowed |= 1u << held;
                }
            }
        }
    }
    for (uint at = row; sampling && start == end && at < share.query_end - share.first_query; at += ROWS) {
        write_sample(found, share.first_query + at, lane, -INFINITY);
    }
    publish_counts(counts, tallies, share);
}
