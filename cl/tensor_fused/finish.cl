// The end of `tensor-fused`: merges the lists of a query's slices, measures the best of them in f64, and proves that
// no other point is nearer. rows.cl describes the lists.
//
// Parameters
//   ITEMS  the size of a work-group, which is more than any `kept`

#define MOST_MERGED (2 * ITEMS)
#define MOST_ENTRIES (4 * ITEMS)

INLINE float score_in(uint2 entry) { return as_float(entry.x); }

// How many of so many scores rank before the one at `own`.
INLINE uint rank_among(local const float *scores, uint count, uint own) {
    uint rank = 0;
#pragma unroll 8
    for (uint other = 0; other < count; other++) rank += (scores[other] > scores[own]) | ((scores[other] == scores[own]) & (other < own));
    return rank;
}

// A work-group of up to ITEMS for each query. If the entries are many, each work-item finds a good score, and none
// below the `kept` best of those matters.
kernel void merge_keys(global const uint2 *of_slices, global uint2 *entries, uint slices, uint kept) {
    local float scores[MOST_MERGED], bar;
    local uint rows[MOST_MERGED], count, highest_left;
    const uint item = get_local_id(0), items = get_local_size(0);
    const bool are_many = slices * kept > 2 * items;
    global const uint2 *lists = of_slices + (ulong)get_group_id(0) * slices * (kept + 1);
    global uint2 *merged = entries + (ulong)get_group_id(0) * (kept + 1);

    float best = NO_SCORE, left = NO_SCORE;
    for (uint at = item; at < (are_many ? max(slices, items) : 0); at += items) {
        best = fmax(best, score_in(lists[at % slices * (kept + 1) + at / slices]));
    }
    scores[item] = best;
    if (item == 0) count = highest_left = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (are_many ? rank_among(scores, items, item) == kept - 1 : item == 0) bar = best;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint slice = item; slice < slices; slice += items) {
        global const uint2 *list = lists + slice * (kept + 1);
        uint rank = 0;
        for (; rank < kept && score_in(list[rank]) >= bar && is_score(score_in(list[rank])); rank++) {
            const uint at = atomic_inc(&count);
            if (at >= MOST_MERGED) break;
            scores[at] = score_in(list[rank]);
            rows[at] = list[rank].y;
        }
        left = fmax(left, fmax(score_in(list[rank]), score_in(list[kept])));
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint listed = min(count, (uint)MOST_MERGED);
    for (uint at = item; at < max(listed, kept); at += items) {
        const uint2 entry = at < listed ? (uint2)(as_uint(scores[at]), rows[at]) : (uint2)(as_uint(NO_SCORE), NO_ROW);
        const uint rank = at < listed ? rank_among(scores, listed, at) : at;
        if (rank < kept) merged[rank] = entry;
        else left = fmax(left, score_in(entry));
    }
    atomic_max(&highest_left, order_key(as_uint(left)));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0) merged[kept] = (uint2)(as_uint(order_value(highest_left)), NO_ROW);
}

// Rows pass through local memory 64 bytes at a time, since loads from a row for each work-item would be slow.
#define WIDEST_UNIT (sizeof(PointUnit) > sizeof(QueryUnit) ? sizeof(PointUnit) : sizeof(QueryUnit))
#define STEP_UNITS (WIDEST_UNIT > 16 ? 64 / (uint)WIDEST_UNIT : 4u)
#define STEP_ROW(pass) (((uint)get_local_id(0) + (pass) * ITEMS) / STEP_UNITS)
#define FOR_STEP(name) _Pragma("unroll") for (uint name = 0; name < STEP_UNITS; name++)

typedef struct {
    PointUnit points[STEP_UNITS][ITEMS + 2];
    QueryUnit queries[STEP_UNITS][ITEMS + 2];
    // The pairs that are measured, query by query. A key is a pair's distance, if it is a match.
    uint rows[MOST_ENTRIES];
    ulong keys[MOST_ENTRIES];
    uchar owners[MOST_ENTRIES];
    uint pair_count;
    // For each query: its first pair and their number, its square, and the highest score that is not measured.
    ushort2 pairs[ITEMS];
    float squares[ITEMS], highest_left[ITEMS];
} Bench;

#define WIDENED(type, unit) PASTE(WIDENED_, type)(PASTE(values_of_, type)(unit))
INLINE double8 widened_floats(float8 values) { return (double8)(widen4_float(values.lo), widen4_float(values.hi)); }
#define WIDENED_double
#define WIDENED_float widened_floats
#define WIDENED_bfloat widened_floats
#define WIDENED_half convert_double8
#define WIDENED_uchar convert_double8
#define WIDENED_char convert_double8

INLINE Sums add_unit_of(Sums sums, PointUnit point, QueryUnit query, uint count) {
    union {
        double8 all;
        double each[8];
    } others = {WIDENED(POINT, point)}, own = {WIDENED(QUERY, query)};
#pragma unroll
    for (uint nth = 0; nth < 8; nth++) {
        if (WHOLE_UNITS || nth < count) sums = add_column(sums, others.each[nth], own.each[nth]);
    }
    return sums;
}

// The whole work-group measures `count` pairs from the `first` on. Each work-item has one, of the query `own`.
INLINE double measure_listed(local Bench *bench, global const POINT *points, global const QUERY *queries, uint query_count,
                             uint first, uint count, uint own, uint columns) {
    const uint item = get_local_id(0), unit = item % STEP_UNITS;
    Sums sums = 0;
#pragma unroll 1
    for (uint at = 0; at * 8 < columns; at += STEP_UNITS) {
        PointUnit of_points[STEP_UNITS];
        QueryUnit of_queries[STEP_UNITS];
        FOR_STEP(pass) {
            const uint row = bench->rows[first + min(STEP_ROW(pass), count - 1)];
            of_points[pass] = PASTE(load_unit_, POINT)(points + (ulong)row * columns, at + unit, columns);
            if (pass == 0 || query_count > ITEMS / STEP_UNITS) {
                of_queries[pass] = PASTE(load_unit_, QUERY)(queries + min(STEP_ROW(pass), query_count - 1) * columns, at + unit, columns);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_STEP(pass) {
            bench->points[unit][STEP_ROW(pass)] = of_points[pass];
            if (STEP_ROW(pass) < query_count) bench->queries[unit][STEP_ROW(pass)] = of_queries[pass];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
        for (uint nth = 0; nth < (item < count ? min(STEP_UNITS, (columns + 7) / 8 - at) : 0); nth++) {
            sums = add_unit_of(sums, bench->points[nth][item], bench->queries[nth][own], columns - (at + nth) * 8);
        }
    }
    return distance_from(sums);
}

// A work-group takes `group_queries` queries. `wanted` is k, or one more if a query's own point is to be left out.
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void finish_keys(global const POINT *points, global const QUERY *queries, global const Search *search, global Frame *frame,
                 global const uint2 *entries, global const float *query_squares, global uint *indices,
                 global double *distances, global uint *unsettled, uint first_query, uint query_end, uint group_queries,
                 uint columns, uint k, uint wanted, uint kept, uint position_mask, ulong radius) {
    local Bench bench;
    const uint item = get_local_id(0), first_slot = get_group_id(0) * group_queries, start = first_query + first_slot;
    const uint query_count = min(group_queries, query_end - start), length = kept + 1;
    global const uint2 *lists = entries + (ulong)first_slot * length;
    if (item == 0) bench.pair_count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    // All that are likely to matter are measured at once. A wild row leaves the list in any state.
    if (item < query_count) {
        global const uint2 *list = lists + item * length;
        const float square = query_squares[first_slot + item], last = score_in(list[wanted - 1]), others = score_in(list[kept]);
        const float bar = last - fabs(last) * 0x1p-22f * position_mask - likely_excess(frame, square, columns);
        const bool is_bounded = !frame->has_wild_point && is_tame(square);
        uint count = wanted;
        float next = score_in(list[count]);
        while (count < kept && next >= bar && is_score(next)) next = score_in(list[++count]);
        const uint first = atomic_add(&bench.pair_count, count);
        for (uint nth = 0; nth < count; nth++) bench.owners[first + nth] = item;
        bench.pairs[item] = (ushort2)((ushort)first, (ushort)count);
        bench.squares[item] = square;
        bench.highest_left[item] = is_bounded ? fmax(next, others) : INFINITY;
        if (!is_tame(square)) atomic_or(&frame->has_wild_query, 1);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint pair_count = bench.pair_count;
    for (uint first = 0; first < pair_count; first += ITEMS) {
        const uint at = min(first + item, pair_count - 1), own = bench.owners[at];
        const uint2 entry = lists[own * length + at - bench.pairs[own].x];
        const bool is_pair = first + item < pair_count && entry.y != NO_ROW && bench.highest_left[own] < INFINITY;
        if (first + item < pair_count) bench.rows[at] = is_pair ? entry.y : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        // An entry with a score and no row stands for a point that is not known.
        if (entry.y == NO_ROW && is_score(score_in(entry))) atomic_xchg(bench.highest_left + own, INFINITY);
        const double distance = measure_listed(&bench, points, queries + (ulong)start * columns, query_count, first,
                                               min((uint)ITEMS, pair_count - first), own, columns);
        const float lower = length_of_score(score_in(entry), bench.squares[own], frame, columns);
        if (is_pair && lower > packed_length(distance, columns, length_scale(frame))) atomic_inc(&frame->totals.contradicted);
        bool is_match = is_pair && distance <= as_double(radius);
        if (is_match && (search->skips_self || has_filters(search))) {
            const Rule rule = rule_for(search, start + own);
            is_match = admits(search, &rule, entry.y);
        }
        if (first + item < pair_count) bench.keys[at] = is_match ? entry_of(distance, 0).x : ULONG_MAX;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item == 0) atomic_add(&frame->totals.scored, pair_count);
    for (uint at = item; at < pair_count; at += ITEMS) {
        const uint own = bench.owners[at], row = bench.rows[at];
        const ushort2 pairs = bench.pairs[own];
        const ulong key = bench.keys[at];
        uint rank = 0, equals = 0;
#pragma unroll 4
        for (uint other = pairs.x; other < pairs.x + pairs.y; other++) {
            rank += bench.keys[other] < key;
            equals += bench.keys[other] == key;
        }
        for (uint other = pairs.x; other < (equals > 1 ? pairs.x + pairs.y : 0); other++) {
            rank += bench.keys[other] == key && ranks_before(bench.rows[other], other, row, at);
        }
        if (rank >= k) continue;
        const bool is_match = key != ULONG_MAX;
        const double distance = distance_of((ulong2)(key, 0));
        indices[(ulong)(start + own) * k + rank] = is_match ? row : NO_ROW;
        distances[(ulong)(start + own) * k + rank] = is_match ? distance : INFINITY;
        if (rank < k - 1) continue;

        const float highest_left = bench.highest_left[own];
        const float reach = packed_length(is_match ? distance : as_double(radius), columns, length_scale(frame));
        const float lower = length_of_score(highest_left, bench.squares[own], frame, columns);
        if (is_score(highest_left) && !(highest_left < INFINITY && lower > reach)) {
            unsettled[atomic_inc(&frame->totals.unsettled)] = start + own;
        }
    }
}
