// A screen as a source of pairs. A work-group takes each query's hits, and measures only those whose
// bounds leave them in doubt.

// The queries' gauges have their scales. Without fp64 they are not written, and the format's gain serves them all.
INLINE Scale scale_of(global const ulong2 *gauges, uint slot, uint gain) {
#if FP64
    return as_double(gauges[slot].x);
#else
    return gain;
#endif
}

#if FP64
// Gives each query its own radius, from which `threshold` makes its cutoff.
kernel void set_radii(global const Search *search, global const ulong2 *gauges, global float *radii,
                      global const uint *chunk_rows, uint chunk_start, uint count, uint dimensions, uint job_at) {
    const uint slot = get_global_id(0);
    if (slot >= count) return;
    global const Job *job = (global const Job *)table(search, job_at);
    const ulong radius = radius_at(search, job->radii_at, row_in_chunk(chunk_rows, chunk_start, slot));
    radii[slot] = isnan(as_double(radius)) ? 0.0f : reach_for(radius, dimensions, as_double(gauges[slot].x)).outer;
}
#endif

// Hits in doubt are few and take long, so they wait until the work-items can measure many side by side.
#define MOST_WAITING 512

// What a query's hits are judged with.
typedef struct {
    global const POINT *points;
    global const QUERY *query;
    global const uint4 *point_facts;
    float8 bound;
    float4 facts;
    List list;
    uint columns;
} Judge;

// Takes a hit, and leaves in it the row that is to be listed, or NO_ROW. It is false if that must wait for measuring.
INLINE bool judge_hit(const Judge *judge, Taker *taker, global uint2 *hit, bool measures) {
    const uint2 found = *hit;
    const uint4 point = judge->point_facts[found.y];
    const float lower = lower_bound(judge->bound, judge->facts, as_float4(point), as_float(found.x));
    const float upper = upper_bound(judge->bound, judge->facts, as_float4(point), as_float(found.x));
    const uint row = point.w;
    uint bin = 0;
    bool is_listed = lower <= taker->reach.outer && wants(taker, row);
    if (is_listed && upper <= taker->reach.inner && (taker->consumer != BINS || are_in_one_bin(taker, lower, upper, &bin))) {
        is_listed = take(taker, row, bin);
#if FP64
    } else if (is_listed) {
        if (!measures) return false;
        const double distance = measure_pair(taker->search, judge->points + (ulong)row * judge->columns, judge->query, judge->columns);
        check_bounds(taker, distance, lower, upper);
        is_listed = take_measured(taker, row, distance);
#endif
    }
    if (is_listed) put_row(&judge->list, group_add(&taker->shared->listed, 1), row);
    if (!FP64 || taker->consumer == LISTS) *hit = (uint2)(found.x, is_listed ? row : NO_ROW);
    return true;
}

// A query is cut if it has lost hits, or if its radius has become a NaN.
kernel void take_hits(global const POINT *points, global const QUERY *queries, global uint2 *hits,
                      global const uint *counts, global const float4 *query_facts, global const uint4 *point_facts,
                      global const ulong2 *gauges, global const float *radii, global const uint *chunk_rows, uint chunk_start, uint columns,
                      uint dimensions, uint slices, uint pocket_room, uint gain, float8 bound, CONSUMER_PARAMETERS) {
    local Shared shared;
    local uint overflows, met, waiting[MOST_WAITING], waiting_total;
    const uint slot = first + get_group_id(0), query = row_in_chunk(chunk_rows, chunk_start, slot);
    const uint item = get_local_id(0), items = get_local_size(0);
    Taker taker = taker_for(&shared, query, dimensions, scale_of(gauges, slot, gain), CONSUMER_ARGUMENTS);
    if (item == 0) overflows = isnan(radii[slot]), met = waiting_total = 0;
    MEET(CLK_LOCAL_MEM_FENCE);
    for (uint slice = item; slice < slices; slice += items) {
        const uint count = counts[slot * slices + slice];
        if (count > pocket_room) (void)group_add(&overflows, 1);
        (void)group_add(&met, count);
    }
    MEET(CLK_LOCAL_MEM_FENCE);

    // A team of neighbouring work-items takes each pocket.
    uint team = items;
    while (team > 1 && team * slices > 4 * items) team /= 2;
    const Judge judge = {points, queries + (ulong)query * columns, point_facts, bound, query_facts[slot], list_for(slot, CONSUMER_ARGUMENTS), columns};
    const bool is_idle = overflows || (lists && judge.list.room == 0);
    for (uint slice = item / team; slice < slices && !is_idle; slice += items / team) {
        const uint pocket = slot * slices + slice, start = pocket * pocket_room;
        for (uint at = start + item % team; at < start + counts[pocket]; at += team) {
            if (lists) {
                const uint row = hits[at].y;
                if (row != NO_ROW) put_row(&judge.list, group_add(&shared.listed, 1), row);
                continue;
            }
            for (bool measures = SOLO; !judge_hit(&judge, &taker, hits + at, measures); measures = true) {
                const uint place = group_add(&waiting_total, 1);
                if (place >= MOST_WAITING) continue;
                waiting[place] = at;
                break;
            }
        }
    }
    if (lists) return;
#if FP64 && !SOLO
    GROUP_BARRIER();
    for (uint at = item; at < min(waiting_total, (uint)MOST_WAITING); at += items) judge_hit(&judge, &taker, hits + waiting[at], true);
#endif

    hand_in(&taker, takings_in(job_space, job_at), overflows);
    if (item != 0) return;
    fill_slot(slots, slot, query, shared.taken[0], shared.listed, overflows);
    atomic_add(takings_in(job_space, job_at)->met + slot % COUNTERS, met);
}
