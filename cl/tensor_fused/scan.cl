// The scan of `tensor-fused` on any vendor's matrix units. It reads rows as the caller holds them, and frames, checks
// and rounds them on their way to local memory, a span of STEPS steps at a time.
// matrix/tensor.cl says what an instruction's file defines, and how sub-groups share a tile.
//
// Parameters
//   SUB_GROUP, BAND, STRIP, ROWS, SIDES, BANDS, STRIPS, STEPS
//   QUERY_SPANS   local memory has room for so many spans of the queries. Rows that fit are staged only once
//   PACKED_POINTS 1 if pack.cl has made the points plain rows of f16, in whole spans, and has their terms

#define GROUP_SIZE (ROWS * SIDES * SUB_GROUP)
#define BLOCK (ROWS * BANDS * BAND)
#define PRODUCT_SUMS (BAND * STRIP / SUB_GROUP)
#define HELD (BANDS * QUERIES_HELD)
#define MOST_ROWS (TILE > BLOCK ? TILE : BLOCK)

// Neighbouring work-items load neighbouring units of a row. The padding spreads those over the banks.
#define UNITS (2 * STEPS)
#define PITCH(rows) ((rows) + 8 / UNITS)
#define PASS_ROWS (GROUP_SIZE / UNITS)
#define PASSES(rows) (((rows) + PASS_ROWS - 1) / PASS_ROWS)
#define FOR_PASSES(rows) _Pragma("unroll") for (uint pass = 0; pass < PASSES(rows); pass++)
#define PASS_ROW ((uint)get_local_id(0) / UNITS + pass * PASS_ROWS)
#define IS_STAGED(rows) ((rows) % PASS_ROWS == 0 || PASS_ROW < (rows))

#define FOR_HELD _Pragma("unroll") for (uint held = 0; held < HELD; held++)
#define HELD_OFFSET(held) ((held) / QUERIES_HELD * BAND + (held) % QUERIES_HELD * 8)
#define HELD_SUMS(held) (sums[(held) / QUERIES_HELD].each + (held) % QUERIES_HELD * 2)

#ifndef OWN_LANE
#define OWN_LANE ((uint)get_local_id(0) % SUB_GROUP)
#define OWN_SUB_GROUP ((uint)get_local_id(0) / SUB_GROUP)
#define SUB_GROUP_ATTRIBUTE
#endif

typedef union {
    Sums strips[STRIPS];
    float each[STRIPS * PRODUCT_SUMS];
} BandSums;

typedef struct {
    uint4 queries[QUERY_SPANS][UNITS * PITCH(BLOCK)], points[UNITS * PITCH(TILE)];
    Term terms[TILE];
    uint labels[TILE];
    // Each unit's share of each row's square, and at the end each list's offer.
    float shares[UNITS * MOST_ROWS > LISTS * BLOCK ? UNITS * MOST_ROWS : LISTS * BLOCK];
} Stage;

#if PACKED_POINTS
#define SCANNED uint4
typedef uint4 ScannedUnit;
#define ROW_LENGTH(columns) (((columns) + 8 * UNITS - 1) / (8 * UNITS) * UNITS)
#define LOAD_POINT(row, unit, columns) (row)[unit]
#else
#define SCANNED POINT
typedef PointUnit ScannedUnit;
#define ROW_LENGTH(columns) (columns)
#define LOAD_POINT PASTE(load_unit_, POINT)
#endif

// A work-item's share of a span, on its way to local memory. Rows past the end repeat the last.
typedef struct {
    ScannedUnit points[PASSES(TILE)];
    QueryUnit queries[PASSES(BLOCK)];
} Loaded;

INLINE void load_points_of(Loaded *loaded, global const SCANNED *first, uint count, uint unit, uint columns) {
    FOR_PASSES(TILE) loaded->points[pass] = LOAD_POINT(first + min(PASS_ROW, count - 1) * ROW_LENGTH(columns), unit, columns);
}

INLINE void load_queries_of(Loaded *loaded, global const QUERY *first, uint count, uint unit, uint columns) {
    FOR_PASSES(BLOCK) loaded->queries[pass] = PASTE(load_unit_, QUERY)(first + min(PASS_ROW, count - 1) * columns, unit, columns);
}

INLINE float square_of(local const Stage *stage, uint row) {
    float square = 0.0f;
#pragma unroll
    for (uint unit = 0; unit < UNITS; unit++) square += stage->shares[row * UNITS + unit];
    return square;
}

// No tile has more points than its work-group has work-items.
INLINE void store_terms(local Stage *stage, global const Search *search, uint labels_at, Term term, uint first, uint end) {
    const uint item = get_local_id(0);
    if (item >= TILE) return;
    stage->terms[item] = term;
    if (labels_at) stage->labels[item] = table(search, labels_at)[min(first + item, end - 1)];
}

INLINE void multiply_span(BandSums *sums, local const uint4 *queries, local const uint4 *points, uint steps) {
#pragma unroll
    for (uint step = 0; step < STEPS; step++) {
        if (step >= steps) continue;
        Queries of_bands[BANDS];
#pragma unroll
        for (uint band = 0; band < BANDS; band++) {
            of_bands[band] = load_queries(queries + step * 2 * PITCH(BLOCK) + band * BAND, PITCH(BLOCK), OWN_LANE);
        }
#pragma unroll
        for (uint strip = 0; strip < STRIPS; strip++) {
            const Points of_strip = load_points(points + step * 2 * PITCH(TILE) + strip * STRIP, PITCH(TILE), OWN_LANE);
#pragma unroll
            for (uint band = 0; band < BANDS; band++) {
                sums[band].strips[strip] = multiply_add(of_bands[band], of_strip, sums[band].strips[strip]);
            }
        }
    }
}

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) SUB_GROUP_ATTRIBUTE
void scan_keys(SCAN_PARAMETERS(SCANNED, QUERY)) {
    local Stage stage;
    const uint item = get_local_id(0), unit = item % UNITS, slice = get_group_id(1), slices = get_num_groups(1);
    const uint4 block = block_of_queries(search, blocks_at, BLOCK, query_end, first_block + get_group_id(0));
    const uint side = OWN_SUB_GROUP % SIDES, first_band = OWN_SUB_GROUP / SIDES * BANDS * BAND, first_strip = side * STRIPS * STRIP;
    const uint own_query = first_band + FIRST_QUERY(OWN_LANE), own_point = first_strip + FIRST_POINT(OWN_LANE);
    const uint spans = (columns + 8 * UNITS - 1) / (8 * UNITS), stride = slices * TILE;
    const uint tiles = (sub_sat(block.w, slice * TILE) + stride - 1) / stride;
    const bool are_resident = spans <= QUERY_SPANS;
    const float point_scale = frame->point_scale, query_scale = frame->query_scale;
    global const QUERY *own_queries = queries + (ulong)block.x * columns;

    List lists[HELD];
    FOR_HELD start_list(lists + held);
    const Labels labels = *scanned_labels(search);
    const bool wants_same = search->same.points_at;
    float own_squares[PASSES(BLOCK)];
    FOR_PASSES(BLOCK) own_squares[pass] = 0.0f;
    const uint end = block.z + block.w;
    uint first = block.z + slice * TILE;
    Loaded loaded;
    if (tiles > 0) load_points_of(&loaded, points + (ulong)first * ROW_LENGTH(columns), end - first, unit, columns);
    load_queries_of(&loaded, own_queries, block.y, unit, columns);

#pragma unroll 1
    for (uint tile = 0; tile < tiles; tile++, first += stride) {
        const bool stages_queries = tile == 0 || !are_resident;
        const bool has_point = item < min((uint)TILE, end - first);
        Term term = PACKED_POINTS && has_point ? terms[first + item] : NO_TERM;
        BandSums sums[BANDS];
#pragma unroll
        for (uint nth = 0; nth < BANDS * STRIPS; nth++) sums[nth / STRIPS].strips[nth % STRIPS] = 0.0f;
        float point_squares[PASSES(TILE)];
        FOR_PASSES(TILE) point_squares[pass] = 0.0f;
        FOR_PASSES(BLOCK) own_squares[pass] = stages_queries ? 0.0f : own_squares[pass];

#pragma unroll 1
        for (uint span = 0; span < spans; span++) {
            const bool is_last = span + 1 == spans;
            const uint next_unit = is_last ? unit : (span + 1) * UNITS + unit, next_first = is_last ? first + stride : first;
            local uint4 *of_queries = stage.queries[are_resident ? span : 0];
            uint4 halves[PASSES(TILE)];
#if PACKED_POINTS
            FOR_PASSES(TILE) halves[pass] = loaded.points[pass];
#else
            const Framing framing = framing_of(frame, point_scale, span * UNITS + unit, columns);
            FOR_PASSES(TILE) halves[pass] = to_halves(FRAMED(POINT, loaded.points[pass], framing), point_squares + pass);
#endif

            barrier(CLK_LOCAL_MEM_FENCE);
            FOR_PASSES(TILE) if (IS_STAGED(TILE)) stage.points[unit * PITCH(TILE) + PASS_ROW] = halves[pass];
            if (!is_last || tile + 1 < tiles) {
                load_points_of(&loaded, points + (ulong)next_first * ROW_LENGTH(columns), end - next_first, next_unit, columns);
            }
            if (stages_queries) {
                const Framing own = framing_of(frame, query_scale, span * UNITS + unit, columns);
                FOR_PASSES(BLOCK) {
                    const uint4 own_halves = to_halves(FRAMED(QUERY, loaded.queries[pass], own), own_squares + pass);
                    if (IS_STAGED(BLOCK)) of_queries[unit * PITCH(BLOCK) + PASS_ROW] = own_halves;
                }
                load_queries_of(&loaded, own_queries, block.y, next_unit, columns);
            }
            if (PACKED_POINTS && is_last) store_terms(&stage, search, labels.points_at, term, first, end);
            FOR_PASSES(TILE) if (!PACKED_POINTS && is_last && IS_STAGED(TILE)) stage.shares[PASS_ROW * UNITS + unit] = point_squares[pass];
            barrier(CLK_LOCAL_MEM_FENCE);

            if (!PACKED_POINTS && is_last) {
                if (has_point) term = term_of(search, frame, first + item, square_of(&stage, item), columns);
                store_terms(&stage, search, labels.points_at, term, first, end);
            }
            converge_warp();
            multiply_span(sums, of_queries + first_band, stage.points + first_strip, (columns + 15) / 16 - span * STEPS);
        }
#if !PACKED_POINTS
        barrier(CLK_LOCAL_MEM_FENCE);
#endif

#pragma unroll
        for (uint nth = 0; nth < SUMS_PER_QUERY; nth++) {
            const Term term = stage.terms[own_point + POINT_OFFSET(nth)];
            FOR_HELD HELD_SUMS(held)[SUM_INDEX(nth)] = score_of(HELD_SUMS(held)[SUM_INDEX(nth)], term);
        }
        if (labels.points_at) {
            FOR_HELD {
                const uint own = table(search, labels.queries_at)[block.x + min(own_query + HELD_OFFSET(held), block.y - 1)];
#pragma unroll
                for (uint nth = 0; nth < SUMS_PER_QUERY; nth++) {
                    float *score = HELD_SUMS(held) + SUM_INDEX(nth);
                    *score = (stage.labels[own_point + POINT_OFFSET(nth)] == own) == wants_same ? *score : NO_SCORE;
                }
            }
        }
        FOR_HELD keep_scores(lists + held, HELD_SUMS(held), position_mask);
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_PASSES(BLOCK) if (IS_STAGED(BLOCK)) stage.shares[PASS_ROW * UNITS + unit] = own_squares[pass];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = item; at < (slice == 0 ? block.y : 0); at += GROUP_SIZE) {
        query_squares[block.x - first_query + at] = square_of(&stage, at);
    }

    const Places places = {first - stride, stride, end};
    const uint own_list = side * (LISTS / SIDES) + SHARER(OWN_LANE);
    float taken[HELD];
    FOR_HELD taken[held] = NO_SCORE;
#pragma unroll 1
    for (uint rank = 0; rank <= kept; rank++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_HELD stage.shares[(own_query + HELD_OFFSET(held)) * LISTS + own_list] = offer_of(lists + held, own_point, rank, kept);
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_HELD {
            const uint query = own_query + HELD_OFFSET(held), own_rank = rank - rank % LISTS + own_list;
            float best = NO_SCORE;
#pragma unroll
            for (uint list = 0; list < LISTS; list++) best = fmax(best, stage.shares[query * LISTS + list]);
            drop_first_if(lists + held, offer_of(lists + held, own_point, rank, kept) == best);
            taken[held] = own_rank == rank ? best : taken[held];
            if (ends_turn(rank, kept) && own_rank <= kept && query < block.y) {
                entries[((block.x - first_query + query) * slices + slice) * (kept + 1) + own_rank] = entry_for(taken[held], places, position_mask);
            }
        }
    }
}
