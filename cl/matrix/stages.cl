// Brings the operands of tensor.cl through a ring of stages in local memory. A stage holds one
// span, which is STEPS steps of a row:
//
//     | that span of a tile's points | the tile's biases | that span of the queries, unless RESIDENT |
//
// Parameters
//   STAGES        length of the ring
//   ASYNC_COPIES  1 if the card copies to local memory by itself. Otherwise a span waits in registers
//                 while the one before it is multiplied, and there are two stages

#define GROUP_SIZE (ROWS * SIDES * SUB_GROUP)
#define BLOCK (ROWS * BANDS * BAND)
#define TILE (SIDES * STRIPS * STRIP)
#define POINT_UNITS (STEPS * 2 * TILE)
#define BIAS_UNITS (TILE / 4)
#define QUERY_UNITS (STEPS * 2 * BLOCK)
#define BIASES_AT POINT_UNITS
#define QUERIES_AT (BIASES_AT + BIAS_UNITS)
#define STAGE_UNITS (QUERIES_AT + (RESIDENT ? 0 : QUERY_UNITS))
#define LOADS(units) (((units) + GROUP_SIZE - 1) / GROUP_SIZE)

// Where the copies into the ring have got to.
typedef struct {
    global const uint4 *points, *biases, *queries;
    uint spans_in_row;
    int spans_left;
    uint span, stage;
} Feed;

INLINE Feed start_feed(global const uint4 *points, global const uint4 *biases, global const uint4 *queries, uint spans, Share share) {
    const ulong tile = share.first_tile;
    const Feed feed = {points + tile * spans * POINT_UNITS, biases + tile * BIAS_UNITS, queries, spans,
                       (share.tile_end - share.first_tile) * spans, 0, 0};
    return feed;
}

// A work-item's share of the span that is on its way.
typedef struct {
    uint4 points[LOADS(POINT_UNITS)], biases[LOADS(BIAS_UNITS)], queries[LOADS(QUERY_UNITS)];
} Waiting;

INLINE uint next_stage(uint stage) { return stage + 1 == STAGES ? 0 : stage + 1; }

INLINE void load_part(uint4 *waiting, global const uint4 *from, uint units) {
#pragma unroll
    for (uint load = 0; load < LOADS(units); load++) {
        const uint at = load * GROUP_SIZE + (uint)get_local_id(0);
        waiting[load] = from[(load + 1) * GROUP_SIZE <= units ? at : min(at, units - 1)];
    }
}

INLINE void store_part(local uint4 *to, const uint4 *waiting, uint units) {
#pragma unroll
    for (uint load = 0; load < LOADS(units); load++) {
        const uint at = load * GROUP_SIZE + (uint)get_local_id(0);
        if ((load + 1) * GROUP_SIZE <= units || at < units) to[at] = waiting[load];
    }
}

INLINE void start_part(local uint4 *to, uint4 *waiting, global const uint4 *from, uint units) {
#if ASYNC_COPIES
#pragma unroll
    for (uint load = 0; load < LOADS(units); load++) {
        const uint at = load * GROUP_SIZE + (uint)get_local_id(0);
        if ((load + 1) * GROUP_SIZE <= units || at < units) start_copy(to + at, from + at);
    }
#else
    load_part(waiting, from, units);
#endif
}

// Starts the next span on its way, if there is one.
INLINE void fetch(Feed *feed, Waiting *waiting, local uint4 *ring) {
    feed->stage = next_stage(feed->stage);
    if (feed->spans_left > 0) {
        local uint4 *stage = ring + feed->stage * STAGE_UNITS;
        start_part(stage, waiting->points, feed->points, POINT_UNITS);
        start_part(stage + BIASES_AT, waiting->biases, feed->biases, BIAS_UNITS);
        if (!RESIDENT) start_part(stage + QUERIES_AT, waiting->queries, feed->queries + feed->span * QUERY_UNITS, QUERY_UNITS);
    }
#if ASYNC_COPIES
    close_copy_group();
#endif
    const bool ends_row = RESIDENT || feed->span + 1 == feed->spans_in_row;
    feed->points += POINT_UNITS;
    feed->biases += ends_row ? BIAS_UNITS : 0;
    feed->span = ends_row ? 0 : feed->span + 1;
    feed->spans_left--;
}

// Leaves the stage that was being read, and waits for the next. The whole work-group calls it.
INLINE void advance(Feed *feed, Waiting *waiting, local uint4 *ring) {
#if ASYNC_COPIES
    AWAIT_COPY_GROUPS(STAGES - 2);
#else
    local uint4 *stage = ring + feed->stage * STAGE_UNITS;
    store_part(stage, waiting->points, POINT_UNITS);
    store_part(stage + BIASES_AT, waiting->biases, BIAS_UNITS);
    if (!RESIDENT) store_part(stage + QUERIES_AT, waiting->queries, QUERY_UNITS);
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    fetch(feed, waiting, ring);
}

// The stage to read: the oldest, which follows the one that was last fetched into.
INLINE local const uint4 *current_stage(const Feed *feed, local const uint4 *ring) {
    return ring + next_stage(feed->stage) * STAGE_UNITS;
}
