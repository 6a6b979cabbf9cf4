// Decides which points could be among the k best. One work-group, of any size, serves each query.
//
//     sample  ->  threshold  ->  scan  ->  select_candidates  ->  finish
//                 a radius,      hits, in   one list of (lower
//                 and its cutoff pockets   bound, row)

INLINE void set_cutoff(global const float4 *query_facts, global const float *spread, global float *radii,
                       global float *cutoffs, global Totals *totals, uint query, uint rank, float score, float8 bound) {
    const float4 facts = query_facts[query];
    const float radius = fmin(radii[query], rank ? likely_radius(bound, *spread, facts, score) : INFINITY);
    radii[query] = radius;
    cutoffs[query] = cutoff_score(bound, *spread, facts, radius);
    if (query == 0) totals->listed = totals->scored = totals->unsettled = totals->contradicted = 0;
}

// Turns a hit, (score, position), into a candidate, (lower bound, row).
INLINE uint2 candidate_of(uint2 hit, float4 query, global const uint4 *point_facts, float8 bound) {
    const uint4 point = point_facts[hit.y];
    return (uint2)(as_uint(lower_bound(bound, query, as_float4(point), as_float(hit.x))), point.w);
}

// Narrows a query's radius to that of the `rank`-th best of its samples, and gives the cutoff for
// that radius. With a rank of 0 there was no sampling.
kernel void threshold(global const uint *samples, global const float4 *query_facts,
                      global const float *spread, global float *radii, global float *cutoffs,
                      global Totals *totals, uint sample_count, uint rank, float8 bound) {
    local uint bins[RANK_SCRATCH];
    const uint query = get_group_id(0);
    // With no samples the call has nothing to read, and keeps the barriers out of a branch.
    const float score = -value_at_rank(samples + query * sample_count, 1, sample_count, rank, bins);
    if (get_local_id(0) == 0) set_cutoff(query_facts, spread, radii, cutoffs, totals, query, rank, score, bound);
}

// Gathers a query's hits into its stretch of `list`, as (lower bound, row), and describes the
// stretch as (start, length, pivot, whether it is complete). At least `first_wave` lower bounds, or
// all of them, do not exceed the pivot. If hits were lost it takes up to `salvage` from each
// pocket, which still give a radius for another try. It leaves `inbox_room` free behind the stretch.
kernel void select_candidates(global const uint2 *hits, global const uint *counts,
                              global uint *offsets, global const float4 *query_facts,
                              global const uint4 *point_facts, global uint2 *list,
                              volatile global Totals *totals, global uint4 *stretches, uint slices,
                              uint pocket_room, uint salvage, uint list_room, uint inbox_room, uint first_wave,
                              float8 bound) {
    local uint bins[RANK_SCRATCH];
    local uint total, overflows, start, fits;
    const uint query = get_group_id(0), item = get_local_id(0), items = get_local_size(0);
    const uint first_pocket = query * slices, pocket_end = first_pocket + slices;
    if (item == 0) total = overflows = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint pocket = first_pocket + item; pocket < pocket_end; pocket += items) {
        if (counts[pocket] > pocket_room) atomic_inc(&overflows);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint most_taken = overflows ? salvage : pocket_room;
    for (uint pocket = first_pocket + item; pocket < pocket_end; pocket += items) {
        offsets[pocket] = group_add(&total, min(counts[pocket], most_taken));
    }
    GROUP_BARRIER();
    if (item == 0) {
        start = atomic_add(&totals->listed, total + inbox_room);
        fits = start + total + inbox_room <= list_room;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint length = fits ? total : 0, first = fits ? start : 0;
    global uint2 *stretch = list + first;
    // A team of neighbouring work-items copies each pocket.
    uint team = items;
    while (team > 1 && team * slices > 4 * items) team /= 2;
    const float4 facts = query_facts[query];
    for (uint slice = item / team; slice < slices && length; slice += items / team) {
        const uint pocket = first_pocket + slice;
        const uint count = min(counts[pocket], most_taken), offset = offsets[pocket];
        for (uint slot = item % team; slot < count; slot += team) {
            stretch[offset + slot] = candidate_of(hits[pocket * pocket_room + slot], facts, point_facts, bound);
        }
    }

    const float pivot = value_at_rank((global const uint *)stretch, 2, length, min(first_wave, length), bins);
    if (item == 0) stretches[query] = (uint4)(first, length, as_uint(pivot), fits && !overflows);
}
