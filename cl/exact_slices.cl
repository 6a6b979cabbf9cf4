// The exact route for a small k, in one launch or two: every pair in f64, with each query's best in
// local memory. It serves small calls, and the few queries that a screen leaves.
//
// Work-group (b, s) compares a block of one or four queries with slice s of their cloud. In each round
// a work-item takes one point, and the slices take the rounds in turn. With several slices, each
// writes its k best, and `merge_slices` finds the best of those.

#define MOST_K 64
#define MOST_ITEMS 128
#define MOST_SIFTED_K 16

typedef struct {
    ulong2 entries[2 * MOST_K + MOST_ITEMS], sorted[MOST_K];
    ulong2 bar;  // what an entry has to beat
    uint count;
    uint leasts[MOST_SIFTED_K];
} Shortlist;

INLINE void start_shortlists(local Shortlist *lists, uint count, ulong radius) {
    for (uint each = get_local_id(0); each < count; each += get_local_size(0)) {
        lists[each].bar = entry_of(as_double(radius), NO_ROW);
        lists[each].count = 0;
    }
    for (uint at = get_local_id(0); at < count * MOST_SIFTED_K; at += get_local_size(0)) {
        lists[at / MOST_SIFTED_K].leasts[at % MOST_SIFTED_K] = UINT_MAX;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void offer_entry(local Shortlist *list, ulong2 entry) {
    if (precedes(entry, list->bar)) list->entries[group_add(&list->count, 1)] = entry;
}

// Ordering a whole first round would take longer than measuring it. So the work-items form k teams, and note each
// team's least distance by its leading bits. No entry beyond the greatest of those is among the k best.
INLINE void note_entry(local Shortlist *list, ulong2 entry, uint k) {
    atomic_min(list->leasts + (uint)get_local_id(0) % k, (uint)(entry.x >> 32));
}

INLINE bool passes_notes(local const Shortlist *list, ulong2 entry, uint k) {
    uint greatest = 0;
    for (uint team = 0; team < k; team++) greatest = max(greatest, list->leasts[team]);
    return entry.x >> 32 <= greatest;
}

// Sorts each list that holds `least` entries or more, and cuts it back to k. `most` is a constant.
INLINE void trim_shortlists(local Shortlist *lists, uint most, uint k, uint least) {
    const uint item = get_local_id(0), items = get_local_size(0);
    uint kept[MOST_PAIRS];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint each = 0; each < most; each++) {
        local Shortlist *list = lists + each;
        const uint count = list->count >= least ? list->count : 0;
        kept[each] = min(count, k);
        for (uint at = item; at < count; at += items) {
            const ulong2 own = list->entries[at];
            uint rank = 0;
#pragma unroll 4
            for (uint other = 0; other < count; other++) rank += precedes(list->entries[other], own);
            if (rank < k) list->sorted[rank] = own;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint each = 0; each < most; each++) {
        local Shortlist *list = lists + each;
        for (uint at = item; at < kept[each]; at += items) list->entries[at] = list->sorted[at];
        if (item == 0 && kept[each] > 0) list->count = kept[each];
        if (item == 0 && kept[each] == k) list->bar = list->sorted[k - 1];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE ulong2 entry_at_rank(local const Shortlist *list, uint rank) {
    return rank < list->count ? list->entries[rank] : entry_of(INFINITY, NO_ROW);
}

INLINE void write_entry(ulong2 entry, ulong at, global uint *indices, global double *distances) {
    distances[at] = distance_of(entry);
    indices[at] = (uint)entry.y;
}

// The chunk may be the list that an earlier kernel has left unsettled, whose length the host does not know. Then
// `query_count` is the most that it may have, and a longer one is left to the host.
INLINE uint queries_in_chunk(global const Totals *totals, uint is_unsettled, uint query_count) {
    return !is_unsettled ? query_count : totals->unsettled <= query_count ? totals->unsettled : 0;
}

// The `count` queries of a block are of one cloud.
INLINE void compare_block(local Shortlist *lists, global const POINT *points, global const QUERY *queries,
                          global const Search *search, global ulong2 *slice_bests, global uint *indices,
                          global double *distances, global const uint *chunk_rows, uint chunk_start, uint first_slot,
                          uint count, uint columns, uint k, ulong radius) {
    const uint item = get_local_id(0), items = get_local_size(0), slice = get_group_id(1), slices = get_num_groups(1);
    Rule rules[MOST_PAIRS];
    Pairs pairs;
#pragma unroll
    for (uint each = 0; each < MOST_PAIRS; each++) {
        rules[each] = rule_for(search, row_in_chunk(chunk_rows, chunk_start, first_slot + min(each, count - 1)));
        pairs.queries[each] = queries + (ulong)rules[each].query * columns;
    }
    start_shortlists(lists, MOST_PAIRS, radius);

    const uint end = rules[0].end, stride = slices * items;
    for (uint first = rules[0].start + slice * items; first < end; first += stride) {
        const uint row = first + item;
        const bool sifts = !SOLO && k <= MOST_SIFTED_K && first - rules[0].start < stride;
        ulong2 entries[MOST_PAIRS];
        if (row < end) {
            double measured[MOST_PAIRS] = {0};
#pragma unroll
            for (uint each = 0; each < MOST_PAIRS; each++) pairs.points[each] = points + (ulong)row * columns;
#ifdef WRAPS
#pragma unroll
            for (uint each = 0; each < MOST_PAIRS; each++) {
                if (each < count) measured[each] = measure_pair(search, pairs.points[each], pairs.queries[each], columns);
            }
#else
            if (count == 1) {
                measure_pairs(&pairs, 1, columns, LONE_STEPS, measured);
            } else {
                measure_pairs(&pairs, MOST_PAIRS, columns, SHARED_STEPS, measured);
            }
#endif
#pragma unroll
            for (uint each = 0; each < MOST_PAIRS; each++) {
                if (each < count) entries[each] = entry_if_admitted(search, rules + each, row, measured[each]);
                if (each < count && sifts) note_entry(lists + each, entries[each], k);
            }
        }
        MEET(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (uint each = 0; each < MOST_PAIRS; each++) {
            if (row < end && each < count && (!sifts || passes_notes(lists + each, entries[each], k))) offer_entry(lists + each, entries[each]);
        }
        trim_shortlists(lists, MOST_PAIRS, k, first + stride < end ? 2 * k : 1);
    }

    for (uint at = item; at < count * k; at += items) {
        const uint slot = first_slot + at / k, rank = at % k;
        const ulong2 entry = entry_at_rank(lists + at / k, rank);
        if (slices == 1) {
            write_entry(entry, (ulong)row_in_chunk(chunk_rows, chunk_start, slot) * k + rank, indices, distances);
        } else {
            slice_bests[((ulong)slot * slices + slice) * k + rank] = entry;
        }
    }
}

kernel void compare_slices(global const POINT *points, global const QUERY *queries, global const Search *search,
                           global ulong2 *slice_bests, global uint *indices, global double *distances,
                           global const Totals *totals, global const uint *chunk_rows, uint chunk_start, uint is_unsettled,
                           uint query_count, uint block_size, uint columns, uint k, ulong radius) {
    local Shortlist lists[MOST_PAIRS];
    query_count = queries_in_chunk(totals, is_unsettled, query_count);
    for (uint first = get_group_id(0) * block_size; first < query_count; first += get_num_groups(0) * block_size) {
        compare_block(lists, points, queries, search, slice_bests, indices, distances, chunk_rows, chunk_start, first,
                      min(block_size, query_count - first), columns, k, radius);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

// Only the k slices whose own best are best can hold any more of the answer.
INLINE void merge_query(local Shortlist *list, local uint *leading, Rule rule, global const ulong2 *own, global uint *indices,
                        global double *distances, uint slices, uint round_length, uint k, ulong radius) {
    const uint item = get_local_id(0), items = get_local_size(0);
    start_shortlists(list, 1, radius);
    for (uint first = 0; first < slices; first += items) {
        if (first + item < slices) offer_entry(list, own[(first + item) * k]);
        trim_shortlists(list, 1, k, first + items < slices ? 2 * k : 1);
    }

    const uint others = list->count * (k - 1);
    for (uint at = item; at < list->count; at += items) {
        leading[at] = ((uint)list->entries[at].y - rule.start) / round_length % slices;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint first = 0; first < others; first += items) {
        const uint at = first + item;
        if (at < others) offer_entry(list, own[leading[at / (k - 1)] * k + 1 + at % (k - 1)]);
        trim_shortlists(list, 1, k, first + items < others ? 2 * k : 1);
    }
    for (uint rank = item; rank < k; rank += items) {
        write_entry(entry_at_rank(list, rank), (ulong)rule.query * k + rank, indices, distances);
    }
}

// A work-group takes a query at a time. `round_length` is the size that the work-groups of `compare_slices` had.
kernel void merge_slices(global const Search *search, global const ulong2 *slice_bests, global uint *indices,
                         global double *distances, global const Totals *totals, global const uint *chunk_rows,
                         uint chunk_start, uint is_unsettled, uint query_count, uint slices, uint round_length, uint k,
                         ulong radius) {
    local Shortlist list;
    local uint leading[MOST_K];
    query_count = queries_in_chunk(totals, is_unsettled, query_count);
    for (uint slot = get_group_id(0); slot < query_count; slot += get_num_groups(0)) {
        merge_query(&list, leading, rule_for(search, row_in_chunk(chunk_rows, chunk_start, slot)),
                    slice_bests + (ulong)slot * slices * k, indices, distances, slices, round_length, k, radius);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
