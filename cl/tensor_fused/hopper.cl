// The scan of `tensor-fused` through `wgmma`, for many queries in one cloud. The points are packed first, and go round
// a ring of stages for as long as the work-group has queries. Each warpgroup takes 64 queries after another, and
// frames them itself, so that one multiplies while another loads or selects.
//
//     stage:  | a span of 256 points | the same of the queries, unless SPANS | the terms, if it is a tile's last |
//
// Parameters
//   WARPGROUPS, STEPS  as in nvidia/wgmma.cl
//   SPANS   spans in a row, or 0 if a block's queries do not fit local memory, and are packed too
//   STAGES  length of the ring
//   MAY_HAVE_LABELS  0 if the search has none
//   TERM_SLOTS  the most tiles that can end in one stage more, since terms are read after their stage is left

#define GROUP_SIZE (WARPGROUPS * 128)
#define BLOCK (WARPGROUPS * 64)
#define POINT_UNITS (STEPS * 2 * TILE)
#define QUERY_UNITS (STEPS * 2 * BLOCK)

INLINE uint spans_in_row(uint columns) { return SPANS ? SPANS : (columns + 16 * STEPS - 1) / (16 * STEPS); }

// A warp frames sixteen queries, of which `count` exist, and lane l gets the square of row l % 16. All loads of a turn
// start before the first is used.
#define TURN_LOADS (HAS_F64_ROWS ? 2 : 4)
#define ROW_UNITS (SPANS * 2 * STEPS)
#define FOR_TURN _Pragma("unroll") for (uint nth = 0; nth < TURN_LOADS; nth++) if (first + nth * 4 < ROW_UNITS)
INLINE float frame_queries(global const QUERY *rows, uint count, global const Frame *frame, uint columns, local uint4 *to) {
    const uint lane = get_local_id(0) % 32;
    const float scale = frame->query_scale;
    global const QUERY *upper = rows + min(lane % 8, count - 1) * columns, *lower = rows + min(lane % 8 + 8, count - 1) * columns;
    float squares[2] = {0.0f, 0.0f};
#pragma unroll
    for (uint first = 0; first < ROW_UNITS; first += 4 * TURN_LOADS) {
        QueryUnit loaded[TURN_LOADS][2];
        Framing framings[TURN_LOADS];
        FOR_TURN {
            const uint unit = first + nth * 4 + lane / 8;
            loaded[nth][0] = PASTE(load_unit_, QUERY)(upper, unit, columns);
            loaded[nth][1] = PASTE(load_unit_, QUERY)(lower, unit, columns);
            framings[nth] = framing_of(frame, scale, unit, columns);
        }
        FOR_TURN {
#pragma unroll
            for (uint held = 0; held < 2; held++) {
                const uint unit = first + nth * 4 + lane / 8;
                const uint4 halves = to_halves(FRAMED(QUERY, loaded[nth][held], framings[nth]), squares + held);
                if (first + nth * 4 + 4 <= ROW_UNITS || unit < ROW_UNITS) to[unit * BLOCK + lane % 8 + held * 8] = halves;
            }
        }
    }
    converge_warp();
    const float own = lane & 8 ? squares[1] : squares[0], others = lane & 8 ? squares[0] : squares[1];
    const float of_two = own + from_lane(others, lane ^ 8);
    return of_two + from_lane(of_two, lane ^ 16);
}

typedef struct {
    uint4 points[STAGES][POINT_UNITS];
    uint4 queries[SPANS ? SPANS : STAGES][QUERY_UNITS];
    // Those of a pair of points are read together.
    struct {
        Term first, second;
    } __attribute__((aligned(2 * sizeof(Term)))) terms[TERM_SLOTS][TILE / 2];
    ulong filled[STAGES];
    uint departures[STAGES];
} Ring;

// What a work-group copies: for each of its blocks, each span of each tile of its slice. Each warp follows which of
// them is next, since any may be the one to fetch it.
typedef struct {
    global const uint4 *points, *queries;
    global const Term *terms;
    uint spans, tile_end, block_end;
    uint span, tile, block, term_slot;
} Feed;

INLINE void fetch(local Ring *ring, uint stage, const Feed *feed) {
    const bool is_last = feed->span + 1 == feed->spans;
    local ulong *filled = ring->filled + stage;
    expect_bytes(filled, 16 * POINT_UNITS + (SPANS ? 0 : 16 * QUERY_UNITS) + (is_last ? TILE * sizeof(Term) : 0));
    bulk_copy(ring->points[stage], feed->points + (ulong)(feed->tile * feed->spans + feed->span) * POINT_UNITS, 16 * POINT_UNITS, filled);
    if (!SPANS) {
        bulk_copy(ring->queries[stage], feed->queries + (ulong)(feed->block * feed->spans + feed->span) * QUERY_UNITS, 16 * QUERY_UNITS, filled);
    }
    if (is_last) bulk_copy(ring->terms[feed->term_slot], feed->terms + (ulong)feed->tile * TILE, TILE * sizeof(Term), filled);
}

INLINE void advance(Feed *feed) {
    const bool ends_tile = feed->span + 1 == feed->spans, ends_block = ends_tile && feed->tile + get_num_groups(1) >= feed->tile_end;
    feed->span = ends_tile ? 0 : feed->span + 1;
    feed->term_slot = !ends_tile ? feed->term_slot : feed->term_slot + 1 == TERM_SLOTS ? 0 : feed->term_slot + 1;
    feed->tile = ends_block ? get_group_id(1) : feed->tile + (ends_tile ? (uint)get_num_groups(1) : 0);
    feed->block += ends_block ? (uint)get_num_groups(0) : 0;
}

// Says that this warp is done with the `nth` span.
INLINE void depart(local Ring *ring, uint nth, Feed *feed) {
    if (get_local_id(0) % 32 == 0 && feed->block < feed->block_end) {
        if (is_last_to_leave(ring->departures + nth % STAGES)) fetch(ring, nth % STAGES, feed);
    }
    converge_warp();
    advance(feed);
}

INLINE void meet_warpgroup(uint warpgroup) { __asm__ volatile("bar.sync %0, 128;" ::"r"(warpgroup + 1) : "memory"); }

// Left to themselves, the warpgroups would multiply all at once, and then all select. So they take turns, if the ring
// holds a whole tile.
#define TAKES_TURNS (SPANS && SPANS <= STAGES)
INLINE void await_turn(uint warpgroup) { __asm__ volatile("bar.sync %0, 256;" ::"r"(warpgroup + 8) : "memory"); }
INLINE void hand_turn_on(uint warpgroup) { __asm__ volatile("bar.arrive %0, 256;" ::"r"((warpgroup + 1) % WARPGROUPS + 8) : "memory"); }

INLINE void rule_out_by_labels(float *scores, global const Search *search, uint query, uint query_end, uint first_point, uint point_end) {
    global const uint *of_points = table(search, scanned_labels(search)->points_at);
    global const uint *of_queries = table(search, scanned_labels(search)->queries_at);
    const uint own[2] = {of_queries[min(query, query_end - 1)], of_queries[min(query + 8, query_end - 1)]};
    const bool wants_same = search->same.points_at;
#pragma unroll
    for (uint nth = 0; nth < SUMS_PER_QUERY; nth++) {
        const uint label = of_points[min(first_point + POINT_OFFSET(nth), point_end - 1)];
#pragma unroll
        for (uint held = 0; held < 2; held++) {
            float *score = scores + held * 2 + SUM_INDEX(nth);
            *score = (label == own[held]) == wants_same ? *score : NO_SCORE;
        }
    }
}

// Of the four lanes that hold a query.
INLINE float best_offer(float offer) {
    const float of_two = fmax(offer, from_lane(offer, get_local_id(0) ^ 1));
    return fmax(of_two, from_lane(of_two, get_local_id(0) ^ 2));
}

// `points` are packed, and so are `queries` unless SPANS.
kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
void scan_keys(SCAN_PARAMETERS(uint4, QUERY)) {
    local Ring ring __attribute__((aligned(128)));
    const uint item = get_local_id(0), lane = item % 32, warpgroup = own_warpgroup();
    const uint slice = get_group_id(1), slices = get_num_groups(1), point_count = cloud_starts(search)[1];
    const uint query_count = query_end - first_query, query_stride = get_num_groups(0) * BLOCK, stride = slices * TILE;
    const uint blocks = (query_count - (uint)get_group_id(0) * BLOCK + query_stride - 1) / query_stride;
    const uint spans = spans_in_row(columns), tiles = (point_count - slice * TILE + stride - 1) / stride;
    Feed feed = {points, (global const uint4 *)queries, terms, spans, (point_count + TILE - 1) / TILE, (query_count + BLOCK - 1) / BLOCK,
                 0, slice, get_group_id(0), 0};
    for (uint stage = 0; stage < (item == 0 ? STAGES : 0); stage++) {
        ring.departures[stage] = 0;
        start_stage(ring.filled + stage);
    }
    publish_stores();
#pragma unroll 1
    for (uint stage = 0; stage < STAGES; stage++, advance(&feed)) {
        if (item == 0 && feed.block < feed.block_end) fetch(&ring, stage, &feed);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (TAKES_TURNS && warpgroup == WARPGROUPS - 1) hand_turn_on(warpgroup);
    uint met = 0;
#pragma unroll 1
    for (uint first_slot = get_group_id(0) * BLOCK + item / 32 * 16; met < blocks * tiles; first_slot += query_stride) {
#if SPANS
        const uint from = min(first_slot, query_count - 1);
        global const QUERY *own = queries + (ulong)(first_query + from) * columns;
        meet_warpgroup(warpgroup);
        const float square = frame_queries(own, query_count - from, frame, columns, ring.queries[0] + item / 32 * 16);
        publish_stores();
        meet_warpgroup(warpgroup);
        if (slice == 0 && lane < 16 && first_slot + lane < query_count) query_squares[first_slot + lane] = square;
        // Sixteen rows start and end at a multiple of 16 bytes.
        if (lane == 0 && first_slot + query_stride + 16 <= query_count) {
            __asm__ volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(own + (ulong)query_stride * columns), "r"(16 * columns * (uint)sizeof(QUERY)));
        }
        converge_warp();
#endif
        List lists[2];
        start_list(lists);
        start_list(lists + 1);
        float sums[128] = {0.0f};
#pragma unroll 1
        for (const uint end = met + tiles; met < end; met++) {
            if (TAKES_TURNS) await_turn(warpgroup);
#if SPANS && SPANS <= 4
#pragma unroll
#else
#pragma unroll 1
#endif
            for (uint span = 0; span < spans; span++) {
                const uint nth = met * spans + span, stage = nth % STAGES;
                await_stage(ring.filled + stage, nth / STAGES);
                start_products(sums, ring.queries[SPANS ? span : stage] + warpgroup * 64, BLOCK, ring.points[stage], span > 0);
                const bool is_turn_over = span + 1 == spans && (warpgroup + 1 < WARPGROUPS || met + 1 < blocks * tiles);
                if (TAKES_TURNS && is_turn_over) hand_turn_on(warpgroup);
                if (span > 0) await_earlier_products();
                if (span > 0) depart(&ring, nth - 1, &feed);
            }
            await_products(sums);
            depart(&ring, met * spans + spans - 1, &feed);
#pragma unroll
            for (uint pair = 0; pair < 32; pair++) {
                const Term first = ring.terms[met % TERM_SLOTS][pair * 4 + lane % 4].first;
                const Term second = ring.terms[met % TERM_SLOTS][pair * 4 + lane % 4].second;
#pragma unroll
                for (uint nth = 0; nth < 4; nth++) sums[pair * 4 + nth] = score_of(sums[pair * 4 + nth], nth % 2 ? second : first);
            }
            if (MAY_HAVE_LABELS && scanned_labels(search)->points_at) {
                const uint first_point = (met % tiles * slices + slice) * TILE + FIRST_POINT(lane);
                rule_out_by_labels(sums, search, first_query + first_slot + FIRST_QUERY(lane), query_end, first_point, point_count);
            }
            keep_scores(lists, sums, position_mask);
            keep_scores(lists + 1, sums + 2, position_mask);
        }

        const Places places = {(tiles - 1) * stride + slice * TILE, stride, point_count};
        float taken[2] = {NO_SCORE, NO_SCORE};
#pragma unroll 1
        for (uint rank = 0; rank <= kept; rank++) {
#pragma unroll
            for (uint held = 0; held < 2; held++) {
                const float offer = offer_of(lists + held, FIRST_POINT(lane), rank, kept), best = best_offer(offer);
                drop_first_if(lists + held, offer == best);
                taken[held] = rank % LISTS == SHARER(lane) ? best : taken[held];
            }
            if (!ends_turn(rank, kept)) continue;
#pragma unroll
            for (uint held = 0; held < 2; held++) {
                const uint slot = first_slot + held * 8 + FIRST_QUERY(lane), own_rank = rank - rank % LISTS + SHARER(lane);
                const uint2 entry = entry_for(taken[held], places, position_mask);
                if (own_rank <= kept && slot < query_count) entries[(slot * slices + slice) * (kept + 1) + own_rank] = entry;
            }
            converge_warp();
        }
    }
}
