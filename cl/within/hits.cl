// A screen as a source of pairs. A work-group takes each query's hits, and measures only those whose
// bounds leave them in doubt.

// `scales` has the queries' own. Without fp64 it is not written, and the format's gain serves them all.
INLINE Scale scale_of(global const ulong *scales, uint slot, uint gain) {
#if FP64
    return as_double(scales[slot]);
#else
    return gain;
#endif
}

#if FP64
// Gives each query its own radius, from which `threshold` makes its cutoff.
kernel void set_radii(global const Search *search, global const ulong *scales, global float *radii,
                      global const uint *chunk_rows, uint chunk_start, uint count, uint dimensions, uint job_at) {
    const uint slot = get_global_id(0);
    if (slot >= count) return;
    global const Job *job = (global const Job *)table(search, job_at);
    const ulong radius = radius_at(search, job->radii_at, row_in_chunk(chunk_rows, chunk_start, slot));
    radii[slot] = isnan(as_double(radius)) ? 0.0f : reach_for(radius, dimensions, as_double(scales[slot])).outer;
}
#endif

// The first pass leaves in each hit the row that is to be listed, or NO_ROW. A query that has lost hits is cut.
kernel void take_hits(global const POINT *points, global const QUERY *queries, global uint2 *hits,
                      global const uint *counts, global const float4 *query_facts, global const uint4 *point_facts,
                      global const ulong *scales, global const uint *chunk_rows, uint chunk_start, uint columns,
                      uint dimensions, uint slices, uint pocket_room, uint gain, float8 bound, CONSUMER_PARAMETERS) {
    local Shared shared;
    local uint overflows;
    const uint slot = first + get_group_id(0), query = row_in_chunk(chunk_rows, chunk_start, slot);
    const uint item = get_local_id(0), items = get_local_size(0);
    Taker taker = taker_for(search, job_at, forest, &shared, query, dimensions, scale_of(scales, slot, gain));
    if (item == 0) overflows = 0;
    MEET(CLK_LOCAL_MEM_FENCE);
    for (uint slice = item; slice < slices; slice += items) {
        if (counts[slot * slices + slice] > pocket_room) (void)group_add(&overflows, 1);
    }
    MEET(CLK_LOCAL_MEM_FENCE);

    // A team of neighbouring work-items takes each pocket.
    uint team = items;
    while (team > 1 && team * slices > 4 * items) team /= 2;
    const float4 facts = query_facts[slot];
    for (uint slice = item / team; slice < slices && !overflows; slice += items / team) {
        const uint pocket = slot * slices + slice;
        for (uint at = item % team; at < counts[pocket]; at += team) {
            global uint2 *hit = hits + (pocket * pocket_room + at);
            const uint2 found = *hit;
            if (lists) {
                if (found.y != NO_ROW) list_row(slots, starts, list, first, slot, found.y);
                continue;
            }
            const uint4 point = point_facts[found.y];
            const float lower = lower_bound(bound, facts, as_float4(point), as_float(found.x));
            const float upper = upper_bound(bound, facts, as_float4(point), as_float(found.x));
            const uint row = point.w;
            uint bin = 0;
            bool is_listed = lower <= taker.reach.outer && wants(&taker, row);
            if (is_listed && upper <= taker.reach.inner &&
                (taker.consumer != BINS || are_in_one_bin(&taker, lower, upper, &bin))) {
                is_listed = take(&taker, row, bin);
#if FP64
            } else if (is_listed) {
                const double distance = measure_pair(search, points + (ulong)row * columns, queries + (ulong)query * columns, columns);
                check_bounds(&taker, distance, lower, upper);
                is_listed = take_measured(&taker, row, distance);
#endif
            }
            taker.listed += is_listed;
            if (!FP64 || taker.consumer == LISTS) *hit = (uint2)(found.x, is_listed ? row : NO_ROW);
        }
    }
    if (lists) return;

    hand_in(&taker, takings_in(job_space, job_at), overflows);
    if (item == 0) fill_slot(slots, slot, query, shared.taken[0], shared.listed, overflows);
}
