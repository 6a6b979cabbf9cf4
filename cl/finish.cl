// Re-scores candidates in f64, orders them and takes the root. One work-group serves each query.
//
// The first wave takes the candidates with the smallest lower bounds. Its k-th best distance is an
// upper bound on the answer, so the second wave takes only those whose lower bound does not exceed
// it. The answer stands if it lies within the radius that the scan covered.

// An entry's distance in packed units, rounded up.
INLINE float packed_distance(ulong2 entry, uint is_root, double scale) {
    const double length = is_root ? as_double(entry.x) : sqrt(as_double(entry.x));
    return (float)(length * scale) * ROUND_UP + 0x1p-100f;
}

// `outcomes` gets the number of points re-scored, or UNRESOLVED.
kernel void finish(global const POINT *points, global const QUERY *queries, global const uint2 *list,
                   global const uint4 *stretches, global uint *shortlists, global ulong2 *entry_space,
                   global uint *indices, global ulong *distances, global uint *outcomes,
                   BATCH_PARAMETERS, uint point_count, uint stride, uint dimensions, uint k,
                   uint entry_room, uint take_root, ulong scale_bits) {
    local uint shortlisted, entered;
    const uint slot = get_group_id(0), item = get_local_id(0), items = get_local_size(0);
    const uint row = BATCH_ROW(slot);
    global const QUERY *query = queries + (ulong)row * dimensions;
    const uint4 stretch = stretches[slot];
    bool resolved = stretch.y != UNRESOLVED;
    global const uint2 *candidates = list + (resolved ? stretch.x : 0);
    global uint *shortlist = shortlists + (resolved ? stretch.x : 0);
    global ulong2 *entries = entry_space + (ulong)slot * 2 * entry_room;

    float after = -1.0f, reach = as_float(stretch.z);
    ulong2 kth = WORST_ENTRY;
    uint kept = 0, rescored = 0;
    for (uint wave = 0; wave < 2; wave++) {
        if (item == 0) {
            shortlisted = 0;
            entered = kept;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint at = item; resolved && at < stretch.y; at += items) {
            const uint2 candidate = candidates[at];
            if (as_float(candidate.x) > after && as_float(candidate.x) <= reach) {
                shortlist[group_add(&shortlisted, 1)] = scattered_row(candidate.y, stride, point_count);
            }
        }
        GROUP_BARRIER();

        // Every point of the first wave needs an entry, so an overflow shows before the work.
        resolved = resolved && (wave == 1 || shortlisted <= entry_room);
        const uint wanted = resolved ? shortlisted : 0;
        for (uint first = item * TOGETHER; first < wanted; first += items * TOGETHER) {
            uint rows[TOGETHER];
            ulong2 measured[TOGETHER];
#pragma unroll
            for (uint each = 0; each < TOGETHER; each++) rows[each] = shortlist[min(first + each, wanted - 1)];
            measure(points, rows, query, dimensions, take_root, measured);
#pragma unroll
            for (uint each = 0; each < TOGETHER; each++) {
                if (first + each >= wanted || !precedes(measured[each], kth)) continue;
                const uint place = group_add(&entered, 1);
                if (place < entry_room) entries[place] = measured[each];
            }
        }
        GROUP_BARRIER();

        resolved = resolved && entered <= entry_room;
        sort_entries(entries, entries + entry_room, resolved && entered > kept ? entered : 0, k);
        if (resolved) kth = entries[k - 1];
        after = reach;
        reach = packed_distance(kth, take_root, as_double(scale_bits));
        kept = k;
        rescored += wanted;
    }

    resolved = resolved && reach <= as_float(stretch.w);
    if (resolved) write_results(entries, k, row, indices, distances);
    if (item == 0) outcomes[slot] = resolved ? rescored : UNRESOLVED;
}
