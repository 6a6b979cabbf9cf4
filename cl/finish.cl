// Scores candidates in f64, orders them and takes the root. One work-group serves each query.
//
// The first wave takes the candidates with the smallest lower bounds. Its k-th best distance is an
// upper bound on the answer, so the second wave takes only those whose lower bound does not exceed
// it. If they are `least_refined` or more, refine.cl thins them out first. The answer stands if it
// lies within the radius that the scan covered. finish_ahead.cl may have measured the first wave already.
//
// Each pair that is scored also checks the screen: its lower bound must not exceed its distance.

// Where a query's measured pairs go, and what checks their bounds.
typedef struct {
    global ulong2 *entries;
    volatile global Totals *totals;
    uint room, dimensions;
    double2 gauge;
} Entering;

INLINE void enter(const Entering *to, uint2 candidate, double distance, ulong2 kth, local uint *entered) {
    if (as_float(candidate.x) > gauged_length(distance, to->dimensions, to->gauge)) atomic_inc(&to->totals->contradicted);
    const ulong2 entry = entry_of(distance, candidate.y);
    if (!precedes(entry, kth)) return;
    const uint at = group_add(entered, 1);
    if (at < to->room) to->entries[at] = entry;
}

// A query without an answer adds its slot and a radius to try next to `unsettled`.
kernel void finish(global const POINT *points, global const QUERY *queries, global const Search *search,
                   global const uint2 *list, global const uint4 *stretches, global const double2 *gauges,
                   global uint2 *shortlists, global ulong2 *entry_space, global uint *indices,
                   global double *distances, global uint2 *unsettled, volatile global Totals *totals,
                   global const float *radii, global const uint *chunk_rows, uint chunk_start,
                   uint columns, uint dimensions, uint k, uint entry_room, uint least_refined,
                   uint is_measured_ahead, ulong radius) {
    local uint shortlisted, refined, entered;
    local union {
        float2 shares[MOST_FINISH_ITEMS];
        Buckets buckets;
    } room;
    const uint slot = get_group_id(0), item = get_local_id(0), items = get_local_size(0);
    const uint row = row_in_chunk(chunk_rows, chunk_start, slot);
    // The scan has applied the filters, but for a second kind of labels.
    const uint self = search->skips_self ? rule_for(search, row).self : NO_ROW;
    const bool has_two_labels = search->same.points_at && search->other.points_at;
    const double2 gauge = gauges[slot];
    global const QUERY *query = queries + (ulong)row * columns;
    const uint4 stretch = stretches[slot];
    const float covered = radii[slot];
    global const uint2 *candidates = list + stretch.x;
    global uint2 *shortlist = shortlists + stretch.x;
    global ulong2 *entries = entry_space + (ulong)slot * 2 * entry_room;
    const Entering entering = {entries, totals, entry_room, dimensions, gauge};

    // With fewer than k entries, the caller's radius stands in for the k-th.
    ulong2 kth = entry_of(as_double(radius), NO_ROW);
    const float pivot = as_float(stretch.z);
    float reach = pivot;
    bool is_complete = stretch.w;
    uint kept = 0, scored = 0;
    for (uint wave = 0; wave < 2; wave++) {
        if (item == 0) {
            shortlisted = refined = 0;
            entered = kept;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const bool is_measured = wave == 0 && is_measured_ahead;
        const uint considered = wave == 0 || (is_complete && reach > pivot) ? stretch.y : 0;
        for (uint at = item; at < considered; at += items) {
            const uint2 candidate = candidates[at];
            const float lower = as_float(candidate.x);
            if (lower <= reach && (wave == 0 || lower > pivot) && candidate.y != self &&
                (!has_two_labels || passes_other_labels(search, row, candidate.y))) {
                const uint place = group_add(&shortlisted, 1);
                if (is_measured) {
                    enter(&entering, candidate, as_double(shortlist[at]), kth, &entered);
                } else {
                    shortlist[place] = candidate;
                }
            }
        }
        GROUP_BARRIER();

        // Every point of the first wave needs an entry, so an overflow shows before the work.
        uint wanted = wave == 0 && shortlisted > entry_room ? 0 : shortlisted;
        is_complete = is_complete && wanted == shortlisted;
#ifndef ROWS_ARE_BITS
        const bool refines = wave == 1 && kept == k && wanted >= least_refined;
        const float placed_reach = packed_length(distance_of(kth), dimensions, 1.0);
        refine(points, query, columns, shortlist, refines ? wanted : 0, placed_reach, room.shares, &refined);
        wanted = refines ? refined : wanted;
#endif
        for (uint first = item * TOGETHER; first < wanted && !is_measured; first += items * TOGETHER) {
            uint rows[TOGETHER];
            double measured[TOGETHER];
#pragma unroll
            for (uint each = 0; each < TOGETHER; each++) rows[each] = shortlist[min(first + each, wanted - 1)].y;
            measure(points, rows, TOGETHER, query, columns, LONE_STEPS, measured);
#pragma unroll
            for (uint each = 0; each < TOGETHER; each++) {
                if (first + each < wanted) enter(&entering, shortlist[first + each], measured[each], kth, &entered);
            }
        }
        GROUP_BARRIER();

        const uint count = min(entered, entry_room);
        is_complete = is_complete && count == entered;
        sort_by_distance(entries, entries + entry_room, count > kept ? count : 0, min(count, k), &room.buckets);
        kept = min(count, k);
        if (kept == k) kth = entries[k - 1];
        reach = gauged_length(distance_of(kth), dimensions, gauge);
        scored += wanted;
    }

    const bool is_proven = is_complete && reach <= covered;
    if (is_proven) write_results(entries, kept, k, row, indices, distances);
    if (item != 0) return;
    atomic_add(&totals->scored, scored);
    const float next_radius = is_complete ? reach : fmin(reach, covered);
    if (!is_proven) unsettled[atomic_inc(&totals->unsettled)] = (uint2)(slot, as_uint(next_radius));
}
