// The `tensor` strategies: f16 or int8 dot products on any vendor's matrix units. scan.cl has the
// contract, stages.cl brings the operands, and sift.cl finds the hits.
//
// A work-group takes a block of queries against one tile of points after another. Its sub-groups
// share that out, and each multiplies a band by a strip at a time, one step of 32 bytes deep.
//
//                             STRIPS x STRIP points, on each of SIDES sides
//     BANDS x BAND queries,   [ sub-group 0 | sub-group 1 ]
//     in each of ROWS rows    [ sub-group 2 | sub-group 3 ]
//
// An instruction's file says what a lane of a sub-group holds of such a product:
//
//   Queries, load_queries   its part of a band, given the band's first unit and the rows in a unit
//   Points, load_points     the same for a strip
//   Sums, multiply_add      its sums, as a vector
//   QUERIES_HELD            the queries that those are for: FIRST_QUERY(lane), and with two, the one
//                           eight on, whose sums start at index 2
//   SUM_INDEX(nth)          where a query's `nth` sum is, counting on through the strips
//   POINT_OFFSET(nth)       how far that sum's point is from FIRST_POINT(lane)
//   SHARER(lane)            its number among the lanes that hold the same queries
//
// Parameters
//   SUB_GROUP, BAND, STRIP  the instruction's lanes, queries and points
//   ROWS, SIDES, BANDS, STRIPS
//   STEPS        steps in a span
//   RESIDENT     1 if a row is one span, and the queries stay in registers
//   LOADS_AHEAD  1 if there are registers to load a step's operands during the step before it

#define PRODUCT_SUMS (BAND * STRIP / SUB_GROUP)
#define STRIP_SUMS (PRODUCT_SUMS / QUERIES_HELD)
#define HELD (BANDS * QUERIES_HELD)
#define RING_UNITS (STAGES * STAGE_UNITS > 2 * BLOCK ? STAGES * STAGE_UNITS : 2 * BLOCK)

#ifndef OWN_LANE
#define OWN_LANE ((uint)get_local_id(0) % SUB_GROUP)
#define OWN_SUB_GROUP ((uint)get_local_id(0) / SUB_GROUP)
#define SUB_GROUP_ATTRIBUTE
#endif

// Instructions take vectors, and sifting takes their elements.
typedef union {
    Sums strips[STRIPS];
    SUM each[STRIPS * PRODUCT_SUMS];
} BandSums;

typedef struct {
    Queries queries[BANDS];
    Points points[STRIPS];
} Operands;

// A work-item's lane, and where its sub-group's part of the block and of a tile starts.
typedef struct {
    uint lane, query, point;
} Seat;

INLINE Operands load_operands(local const uint4 *stage, uint step, Seat seat) {
    Operands loaded;
#pragma unroll
    for (uint band = 0; band < (RESIDENT ? 0 : BANDS); band++) {
        loaded.queries[band] = load_queries(stage + QUERIES_AT + step * 2 * BLOCK + seat.query + band * BAND, BLOCK, seat.lane);
    }
#pragma unroll
    for (uint strip = 0; strip < STRIPS; strip++) {
        loaded.points[strip] = load_points(stage + step * 2 * TILE + seat.point + strip * STRIP, TILE, seat.lane);
    }
    return loaded;
}

// The queries pass through the ring before the points do.
INLINE void load_resident(Queries resident[STEPS][BANDS], global const uint4 *block, local uint4 *ring, Seat seat) {
#pragma unroll
    for (uint step = 0; step < STEPS; step++) {
        uint4 passing[LOADS(2 * BLOCK)];
        load_part(passing, block + step * 2 * BLOCK, 2 * BLOCK);
        store_part(ring, passing, 2 * BLOCK);
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (uint band = 0; band < BANDS; band++) {
            resident[step][band] = load_queries(ring + seat.query + band * BAND, BLOCK, seat.lane);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

INLINE Sums first_sums(local const SUM *biases) {
    union {
        Sums all;
        SUM each[PRODUCT_SUMS];
    } sums;
#pragma unroll
    for (uint nth = 0; nth < STRIP_SUMS; nth++) {
        sums.each[SUM_INDEX(nth)] = sums.each[SUM_INDEX(nth) + (QUERIES_HELD - 1) * 2] = FIRST_SUM(biases[POINT_OFFSET(nth)]);
    }
    return sums.all;
}

// Of the queries that a work-item holds: how far one is from the first, and where its sums start.
#define HELD_OFFSET(held) ((held) / QUERIES_HELD * BAND + (held) % QUERIES_HELD * 8)
#define HELD_SUMS(held) (sums[(held) / QUERIES_HELD].each + (held) % QUERIES_HELD * 2)

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) SUB_GROUP_ATTRIBUTE
void distance_scores(DISTANCE_PARAMETERS(uint4, uint4)) {
    // On an H100, copies to a ring that is not so aligned read memory at half the rate.
    local uint4 ring[RING_UNITS] __attribute__((aligned(128)));
    local uint tallies[BLOCK];

    const uint side = OWN_SUB_GROUP % SIDES;
    const Seat seat = {OWN_LANE, OWN_SUB_GROUP / SIDES * BANDS * BAND, side * STRIPS * STRIP};
    const uint own_row = seat.query + FIRST_QUERY(seat.lane), own_point = seat.point + FIRST_POINT(seat.lane);
    const Share share = own_share(blocks, block_size, query_count, tiles);
    const uint own_query = share.first_query + own_row;
    const uint spans = RESIDENT ? 1 : units / (STEPS * 2);
    global const uint4 *block = queries + (ulong)get_group_id(0) * spans * QUERY_UNITS;

    for (uint at = get_local_id(0); at < BLOCK; at += GROUP_SIZE) tallies[at] = 0;
    SUM bars[HELD];
#pragma unroll
    for (uint held = 0; held < HELD; held++) {
        bars[held] = as_bar(initial_bar(cutoffs, own_query + HELD_OFFSET(held), share.query_end, sampling));
    }
    Queries resident[STEPS][BANDS];
    if (RESIDENT) load_resident(resident, block, ring, seat);

    Feed feed = start_feed(points, biases, block, spans, share);
    Waiting waiting;
#pragma unroll 1
    for (uint ahead = 1; ahead < STAGES; ahead++) fetch(&feed, &waiting, ring);
    advance(&feed, &waiting, ring);
    Operands next;
    if (LOADS_AHEAD) next = load_operands(current_stage(&feed, ring), 0, seat);

#pragma unroll 1
    for (uint tile = share.first_tile; tile < share.tile_end; tile++) {
        BandSums sums[BANDS];
#pragma unroll
        for (uint strip = 0; strip < STRIPS; strip++) {
            const Sums first = first_sums((local const SUM *)(current_stage(&feed, ring) + BIASES_AT) + own_point + strip * STRIP);
#pragma unroll
            for (uint band = 0; band < BANDS; band++) sums[band].strips[strip] = first;
        }

        uint span = 0;
#pragma unroll 1
        do {
#pragma unroll
            for (uint step = 0; step < STEPS; step++) {
                const Operands own = LOADS_AHEAD ? next : load_operands(current_stage(&feed, ring), step, seat);
                // The last products of a span need no stage, and so hide the wait for the next.
                if (LOADS_AHEAD && step + 1 == STEPS) advance(&feed, &waiting, ring);
                if (LOADS_AHEAD) next = load_operands(current_stage(&feed, ring), (step + 1) % STEPS, seat);
#pragma unroll
                for (uint band = 0; band < BANDS; band++) {
                    const Queries of_band = RESIDENT ? resident[step][band] : own.queries[band];
#pragma unroll
                    for (uint strip = 0; strip < STRIPS; strip++) {
                        sums[band].strips[strip] = multiply_add(of_band, own.points[strip], sums[band].strips[strip]);
                    }
                }
            }
            if (!LOADS_AHEAD) advance(&feed, &waiting, ring);
        } while (++span < spans);

        const uint first_position = tile * TILE + own_point;
        SUM bests[HELD];
#pragma unroll
        for (uint held = 0; held < HELD; held++) {
#ifdef WEIGHED
#pragma unroll
            for (uint nth = 0; nth < SUMS_PER_QUERY; nth++) {
                SUM *sum = HELD_SUMS(held) + SUM_INDEX(nth);
                *sum = WEIGHED(*sum, ((global const SUM *)biases + first_position)[POINT_OFFSET(nth)]);
            }
#endif
#ifdef LABELS_ALLOW
            const uint label = query_labels[min(own_query + HELD_OFFSET(held), share.query_end - 1)];
#pragma unroll
            for (uint nth = 0; nth < SUMS_PER_QUERY; nth++) {
                SUM *sum = HELD_SUMS(held) + SUM_INDEX(nth);
                *sum = LABELS_ALLOW((point_labels + first_position)[POINT_OFFSET(nth)], label) ? *sum : LOWEST_SUM;
            }
#endif
            bests[held] = best_sum(HELD_SUMS(held));
        }
        bool has_hit = false;
#pragma unroll
        for (uint held = 0; held < HELD; held++) has_hit |= bests[held] >= bars[held];
        if (sampling) {
#pragma unroll
            for (uint held = 0; held < HELD; held++) bars[held] = LARGER(bars[held], bests[held]);
        } else if (in_any_lane(has_hit)) {
#pragma unroll
            for (uint held = 0; held < HELD; held++) {
                const uint offset = HELD_OFFSET(held);
                if (in_any_lane(bests[held] >= bars[held])) {
                    bars[held] = record_hits(HELD_SUMS(held), bars[held], first_position, POCKETS,
                                             pocket_of(own_query + offset), tallies + own_row + offset);
                }
            }
            converge_warp();
        }
    }

#pragma unroll
    for (uint held = 0; held < HELD; held++) {
        const uint query = own_query + HELD_OFFSET(held), sampler = side * (LANES / SIDES) + SHARER(seat.lane);
        if (sampling && query < share.query_end) write_sample(found, query, sampler, bars[held]);
    }
    publish_counts(counts, tallies, share);
}
