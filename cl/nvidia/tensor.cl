// The `tensor` strategy: f16 dot products through `mma.sync`, for compute capability 8.0 and up.
// scan.cl has the contract, and fragments.cl the layout of the sums.
//
// Four warps, two by two, take BLOCK queries against one tile of 128 points after another.
// `cp.async` brings 32 coordinates of both into a ring of stages.
//
//                  points 0 .. 63   64 .. 127
//     BANDS x 16   [   warp 0    |   warp 1   ]
//     BANDS x 16   [   warp 2    |   warp 3   ]
//
// Parameters
//   BANDS   groups of 16 queries that a warp holds
//   STAGES  length of the ring

#define GROUP_SIZE 128
#define BLOCK (BANDS * 32)
#define STEP_UNITS 4
#define POINT_UNITS (STEP_UNITS * 128)
#define QUERY_UNITS (STEP_UNITS * BLOCK)

INLINE void copy_units(local uint4 *to, global const uint4 *from, uint count) {
#pragma unroll
    for (uint done = 0; done < count; done += GROUP_SIZE) {
        const uint at = done + get_local_id(0);
        __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to + at)), "l"(from + at)
                         : "memory");
    }
}

// Where the copies into the ring have got to.
typedef struct {
    global const uint4 *points, *queries;
    uint steps_in_row, steps_left, step, stage;
} Feed;

// Starts the copies of the next step, if there is one.
INLINE void fetch(Feed *feed, local uint4 (*point_stages)[POINT_UNITS], local uint4 (*query_stages)[QUERY_UNITS]) {
    if (feed->steps_left) {
        copy_units(point_stages[feed->stage], feed->points, POINT_UNITS);
        copy_units(query_stages[feed->stage], feed->queries + feed->step * QUERY_UNITS, QUERY_UNITS);
        feed->points += POINT_UNITS;
        feed->steps_left--;
        feed->step = feed->step + 1 == feed->steps_in_row ? 0 : feed->step + 1;
        feed->stage = feed->stage + 1 == STAGES ? 0 : feed->stage + 1;
    }
    __asm__ volatile("cp.async.commit_group;" ::: "memory");
}

// Each eight lanes give the rows of one 8 x 8 matrix.
INLINE void load_matrices(uint to[4], local const uint4 *row) {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(shared_address(row))
                     : "memory");
}

INLINE void multiply_add(float *sums, const uint queries[4], const uint *points) {
    __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                     : "r"(queries[0]), "r"(queries[1]), "r"(queries[2]), "r"(queries[3]), "r"(points[0]),
                       "r"(points[1]));
}

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
void distance_scores(DISTANCE_PARAMETERS(uint4, float2)) {
    local uint4 point_stages[STAGES][POINT_UNITS];
    local uint4 query_stages[STAGES][QUERY_UNITS];
    local uint tallies[BLOCK];

    const uint item = get_local_id(0), lane = item % 32, side = item / 32 % 2;
    const uint warp_row = item / 64 * BANDS * 16, own_row = warp_row + lane / 4;
    const Share share = own_share(blocks, block_size, query_count, tiles);
    const uint own_query = share.first_query + own_row;
    const uint steps = units / STEP_UNITS, start = share.first_tile, end = share.tile_end;
    global const uint4 *block = queries + (ulong)get_group_id(0) * steps * QUERY_UNITS;
    global const uint4 *stream = points + (ulong)start * steps * POINT_UNITS;

    if (item < BLOCK) tallies[item] = 0;
    float bars[BANDS * 2];
#pragma unroll
    for (uint held = 0; held < BANDS * 2; held++) {
        bars[held] = initial_bar(cutoffs, own_query + held * 8, share.query_end, sampling);
    }

    Feed feed = {stream, block, steps, (end - start) * steps, 0, 0};
    for (uint ahead = 1; ahead < STAGES; ahead++) fetch(&feed, point_stages, query_stages);

    uint stage = 0;
    for (uint tile = start; tile < end; tile++) {
        const uint first_position = tile * 128 + side * 64 + lane % 4 * 2;
        float sums[BANDS][32];
#pragma unroll
        for (uint eight = 0; eight < 8; eight++) {
            const float2 bias = biases[first_position / 2 + eight * 4];
#pragma unroll
            for (uint band = 0; band < BANDS; band++) {
                sums[band][eight * 4] = sums[band][eight * 4 + 2] = bias.x;
                sums[band][eight * 4 + 1] = sums[band][eight * 4 + 3] = bias.y;
            }
        }

#pragma unroll 1
        for (uint step = 0; step < steps; step++) {
            __asm__ volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
            barrier(CLK_LOCAL_MEM_FENCE);
            fetch(&feed, point_stages, query_stages);
#pragma unroll
            for (uint unit = 0; unit < STEP_UNITS; unit += 2) {
                uint own[BANDS][4];
#pragma unroll
                for (uint band = 0; band < BANDS; band++) {
                    const uint row = warp_row + band * 16 + lane % 16;
                    load_matrices(own[band], &query_stages[stage][(unit + lane / 16) * BLOCK + row]);
                }
#pragma unroll
                for (uint sixteen = 0; sixteen < 4; sixteen++) {
                    const uint row = side * 64 + sixteen * 16 + lane / 16 * 8 + lane % 8;
                    uint others[4];
                    load_matrices(others, &point_stages[stage][(unit + lane / 8 % 2) * 128 + row]);
#pragma unroll
                    for (uint band = 0; band < BANDS; band++) {
                        multiply_add(&sums[band][sixteen * 8], own[band], others);
                        multiply_add(&sums[band][sixteen * 8 + 4], own[band], others + 2);
                    }
                }
            }
            stage = stage + 1 == STAGES ? 0 : stage + 1;
        }

#ifdef LABELS_ALLOW
#pragma unroll
        for (uint band = 0; band < BANDS; band++) {
            const uint upper = own_query + band * 16, last = share.query_end - 1;
            apply_labels(sums[band], point_labels + first_position, query_labels[min(upper, last)],
                         query_labels[min(upper + 8, last)]);
        }
#endif
#pragma unroll
        for (uint held = 0; held < BANDS * 2; held++) {
            bars[held] = sift(&sums[held / 2][held % 2 * 2], bars[held], sampling, first_position, found,
                              segment_of(own_query + held * 8), segment_room, tallies + own_row + held * 8);
        }
        converge_warp();
    }

#pragma unroll
    for (uint held = 0; held < BANDS * 2; held++) {
        const uint query = own_query + held * 8;
        if (sampling && query < share.query_end) write_sample(found, query, side * 4 + lane % 4, bars[held]);
    }
    publish_counts(counts, tallies, share);
}
