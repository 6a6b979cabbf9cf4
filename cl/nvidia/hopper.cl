// The `hopper` strategies: f16 or int8 dot products through `wgmma`, for compute capability 9.0.
// scan.cl has the contract, and fragments.cl the layout of the sums. hits.cl or stash.cl records the hits.
//
// Each warpgroup takes 64 queries against one tile of 256 points after another. Bulk copies fill a
// ring of stages, a span of coordinates in each, and the last warp to leave a stage starts its
// refill. No barrier ties the warpgroups, so one multiplies while another sifts.
//
//     stage:  | STEPS x 32 bytes of 256 points | the same of the queries, unless RESIDENT |
//
// Parameters
//   WARPGROUPS, STEPS  as in wgmma.cl
//   SPANS       spans in a row, if RESIDENT. Otherwise one program serves rows of any length
//   RUN_SPANS   0, or how many spans are summed in one run. Each run starts from zero, so that the
//               sums' error does not grow with the row
//   STAGES      length of the ring
//   RESIDENT    1 if the block's queries stay in local memory whole
//   IS_UNROLLED 1 if the loop over spans is, which needs RESIDENT
//   STASHES     1 with stash.cl

#define GROUP_SIZE (WARPGROUPS * 128)
#define BLOCK (WARPGROUPS * 64)
#define POINT_UNITS (STEPS * 2 * 256)
#define QUERY_UNITS (STEPS * 2 * BLOCK)
// Weights are read after the products, when the next tile's may be on their way.
#ifdef WEIGHED
#define SPARE_SLOTS 1
#else
#define SPARE_SLOTS 0
#endif
#if RESIDENT
#define BIAS_SLOTS ((STAGES + SPANS - 1) / SPANS + SPARE_SLOTS)
INLINE uint spans_in_row(uint units) { return SPANS; }
#else
// A row is then at least as long as the ring.
#define BIAS_SLOTS (1 + SPARE_SLOTS)
INLINE uint spans_in_row(uint units) { return units / (STEPS * 2); }
#endif

typedef struct {
    uint4 points[STAGES][POINT_UNITS];
    uint4 queries[RESIDENT ? SPANS : STAGES][QUERY_UNITS];
    SUM2 biases[BIAS_SLOTS][128];
#if STASHES
    Stash stashes[WARPGROUPS * 4];
#endif
    ulong filled[STAGES];
    uint departures[STAGES];
} Ring;

// What a work-group copies.
typedef struct {
    global const uint4 *points, *queries;
    global const SUM2 *biases;
    uint spans_in_row, spans;
} Slice;

// Starts the copies of the slice's `nth` span.
INLINE void fetch(local Ring *ring, uint nth, Slice slice) {
    const uint stage = nth % STAGES, turn = nth / slice.spans_in_row, span = nth % slice.spans_in_row;
    const bool with_queries = !RESIDENT || turn == 0;
    const uint bytes = 16 * POINT_UNITS + (with_queries ? 16 * QUERY_UNITS : 0) + (span == 0 ? 1024 : 0);
    local ulong *filled = ring->filled + stage;
    expect_bytes(filled, bytes);
    bulk_copy(ring->points[stage], slice.points + (ulong)nth * POINT_UNITS, 16 * POINT_UNITS, filled);
    if (with_queries) {
        bulk_copy(ring->queries[RESIDENT ? span : stage], slice.queries + span * QUERY_UNITS, 16 * QUERY_UNITS, filled);
    }
    if (span == 0) bulk_copy(ring->biases[turn % BIAS_SLOTS], slice.biases + (ulong)turn * 128, 1024, filled);
}

INLINE void await_span(local Ring *ring, uint nth) { await_stage(ring->filled + nth % STAGES, nth / STAGES); }

// Says that this warp is done with the `nth` span.
INLINE void depart(local Ring *ring, uint nth, Slice slice) {
    if (get_local_id(0) % 32 == 0 && nth + STAGES < slice.spans) {
        if (is_last_to_leave(ring->departures + nth % STAGES)) fetch(ring, nth + STAGES, slice);
    }
    converge_warp();
}

// Starts the sums at the tile's biases, and returns true, unless all are zero. Loading them takes a sixth
// of a short row's time, which is why packing moves them into the rows if it can. Before a loop over spans that is
// not unrolled, this choice would make the assembler wait for each `wgmma` before the next.
INLINE bool start_at_biases(SUM *sums, local const SUM2 *biases) {
    const uint lane = get_local_id(0) % 32;
#if IS_UNROLLED && !defined(WEIGHED)
    local const int4 *bits = (local const int4 *)biases;
    const int4 some = bits[lane] | bits[32 + lane];
    if (!in_any_lane(some.x | some.y | some.z | some.w)) return false;
#endif
#pragma unroll
    for (uint eight = 0; eight < 32; eight++) {
        const SUM2 bias = FIRST_SUM(biases[eight * 4 + lane % 4]);
        sums[eight * 4] = sums[eight * 4 + 2] = bias.x;
        sums[eight * 4 + 1] = sums[eight * 4 + 3] = bias.y;
    }
    return true;
}

// Sums the products of a turn's spans from `first` to `end`, and waits for them. They replace what `sums` holds,
// unless it `has_start`.
INLINE void add_spans(local Ring *ring, Slice slice, SUM *sums, uint has_start, uint warpgroup, uint turn, uint first,
                      uint end) {
#if IS_UNROLLED
#pragma unroll
#else
#pragma unroll 1
#endif
    for (uint span = first; span < end; span++) {
        const uint nth = turn * slice.spans_in_row + span, stage = nth % STAGES;
        if (span > 0) await_span(ring, nth);
        start_products(sums, ring->queries[RESIDENT ? span : stage] + warpgroup * 64, BLOCK, ring->points[stage], has_start | (span > first));
        if (span > first) await_earlier_products();
        // With stages to spare, a warp leaves a tile's last span only now, while the next tile's products hide that.
        if (RESIDENT ? nth > 0 : span > first) depart(ring, nth - 1, slice);
    }
    await_products(sums);
    if (!RESIDENT) depart(ring, turn * slice.spans_in_row + end - 1, slice);
}

// These are two loops so that the loads overlap. With a store after each, they wait for each other.
INLINE void add_earlier_runs(SUM *sums, const volatile SUM4 *earlier_runs) {
#pragma unroll
    for (uint at = 0; at < 128; at += 4) {
        const SUM4 earlier = earlier_runs[at / 4];
        sums[at] += earlier.x, sums[at + 1] += earlier.y, sums[at + 2] += earlier.z, sums[at + 3] += earlier.w;
    }
}

INLINE void set_aside(const SUM *sums, volatile SUM4 *earlier_runs) {
#pragma unroll
    for (uint at = 0; at < 128; at += 4) earlier_runs[at / 4] = (SUM4)(sums[at], sums[at + 1], sums[at + 2], sums[at + 3]);
}

INLINE SUM best_of_half(const SUM *sums, uint first) {
    return LARGER(LARGER(best_of_eight(sums, first), best_of_eight(sums, first + 1)),
                  LARGER(best_of_eight(sums, first + 2), best_of_eight(sums, first + 3)));
}

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
void distance_scores(DISTANCE_PARAMETERS(uint4, SUM2)) {
    local Ring ring __attribute__((aligned(128)));

    const uint item = get_local_id(0), lane = item % 32, warpgroup = own_warpgroup();
    const Share share = own_share(blocks, block_size, query_count, tiles);
    const uint own_query = share.first_query + item / 32 * 16 + lane / 4;
    const uint start = share.first_tile, turns = share.tile_end - start;
    const uint spans = spans_in_row(units);
    const Slice slice = {points + (ulong)start * spans * POINT_UNITS, queries + (ulong)get_group_id(0) * spans * QUERY_UNITS,
                         biases + (ulong)start * 128, spans, turns * spans};

    if (item == 0) {
        for (uint stage = 0; stage < STAGES; stage++) {
            ring.departures[stage] = 0;
            start_stage(ring.filled + stage);
        }
        publish_stores();
#pragma unroll 1
        for (uint nth = 0; nth < min((uint)STAGES, slice.spans); nth++) fetch(&ring, nth, slice);
    }
    // With eight LANES, each half of a tile gives a sample of its own, so that a small cloud has enough of them.
    SUM bars[2], later_bests[2];
#pragma unroll
    for (uint held = 0; held < 2; held++) {
        bars[held] = later_bests[held] = as_bar(initial_bar(cutoffs, own_query + held * 8, share.query_end, sampling));
    }
#if STASHES
    Recorder recorder = new_recorder(ring.stashes + item / 32, own_query, POCKETS, point_labels, query_labels, share.query_end);
#else
    Recorder recorder = new_recorder(own_query, POCKETS);
#endif
    barrier(CLK_LOCAL_MEM_FENCE);

    SUM sums[128];
#pragma unroll 1
    for (uint turn = 0; turn < turns; turn++) {
        await_span(&ring, turn * spans);
        const bool has_start = start_at_biases(sums, ring.biases[turn % BIAS_SLOTS]);
#if RUN_SPANS
        // There are no registers to spare, and a run takes long enough for memory to do.
        volatile SUM4 earlier_runs[32];
        uint run = 0;
#pragma unroll 1
        for (; run + RUN_SPANS < spans; run += RUN_SPANS) {
            add_spans(&ring, slice, sums, has_start && run == 0, warpgroup, turn, run, run + RUN_SPANS);
            if (run > 0) add_earlier_runs(sums, earlier_runs);
            set_aside(sums, earlier_runs);
        }
        add_spans(&ring, slice, sums, false, warpgroup, turn, run, spans);
        add_earlier_runs(sums, earlier_runs);
#else
        add_spans(&ring, slice, sums, has_start, warpgroup, turn, 0, spans);
#endif
#ifdef WEIGHED
#pragma unroll
        for (uint at = 0; at < 128; at += 2) {
            const SUM2 weights = ring.biases[turn % BIAS_SLOTS][at / 4 * 4 + lane % 4];
            sums[at] = WEIGHED(sums[at], weights.x), sums[at + 1] = WEIGHED(sums[at + 1], weights.y);
        }
#endif

        const uint first_position = (start + turn) * 256 + lane % 4 * 2;
#define APPLY_LABELS()                                                                                  \
    apply_labels(sums, point_labels + first_position, query_labels[min(own_query, share.query_end - 1)], \
                 query_labels[min(own_query + 8, share.query_end - 1)])
#if defined(LABELS_ALLOW) && !defined(LABELS_AT_HITS)
        APPLY_LABELS();
#endif
        if (sampling) {
#ifdef LABELS_AT_HITS
            APPLY_LABELS();
#endif
#pragma unroll
            for (uint held = 0; held < 2; held++) {
                SUM *later = LANES == 8 ? later_bests : bars;
                bars[held] = LARGER(bars[held], best_of_half(sums + held * 2, 0));
                later[held] = LARGER(later[held], best_of_half(sums + held * 2, 4));
            }
        } else {
            record_tile(&recorder, sums, bars, first_position);
        }
        converge_warp();
    }

    const uint2 hits = end_recording(&recorder, bars);
#pragma unroll
    for (uint held = 0; held < 2; held++) {
        const uint query = own_query + held * 8;
        if (query >= share.query_end) continue;
        if (sampling) write_sample(found, query, lane % 4, bars[held]);
        if (sampling && LANES == 8) write_sample(found, query, 4 + lane % 4, later_bests[held]);
        if (lane % 4 == 0) counts[pocket_of(query)] = held ? hits.y : hits.x;
    }
}
