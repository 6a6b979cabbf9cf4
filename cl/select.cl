// Decides which points could be among the k best. One work-group, of any size, serves each query.
//
//     sample  ->  threshold  ->  scan  ->  select_candidates  ->  finish
//                 a radius,      hits, in   one list of (lower
//                 and its cutoff segments   bound, row)

#define BIN_BITS 6
#define BINS (1 << BIN_BITS)
#define RANK_SCRATCH (BINS + 2)

// Maps floats to integers of the same order, and back.
INLINE uint order_key(uint bits) { return bits ^ (bits >> 31 ? 0xffffffffu : 0x80000000u); }
INLINE float order_value(uint key) { return as_float(key ^ (key >> 31 ? 0x80000000u : 0xffffffffu)); }

// A value that separates the `rank` smallest floats, and their ties, from the others.
// It narrows a range of keys by one histogram after another. Needs 1 <= rank <= count.
INLINE float value_at_rank(global const uint *values, uint step, uint count, uint rank, local uint *bins) {
    const uint item = get_local_id(0), items = get_local_size(0);
    if (item == 0) {
        bins[BINS] = 0xffffffffu;
        bins[BINS + 1] = 0;
    }
    uint low = 0xffffffffu, high = 0;
    GROUP_BARRIER();
    for (uint at = item; at < count; at += items) {
        const uint key = order_key(values[(ulong)at * step]);
        low = min(low, key);
        high = max(high, key);
    }
    atomic_min(bins + BINS, low);
    atomic_max(bins + BINS + 1, high);
    barrier(CLK_LOCAL_MEM_FENCE);
    low = bins[BINS];
    high = bins[BINS + 1];

    uint in_range = count;
    while (low < high && rank < in_range) {
        const uint shift = max(32 - (int)clz(high - low) - BIN_BITS, 0);
        for (uint bin = item; bin < BINS; bin += items) bins[bin] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint at = item; at < count; at += items) {
            const uint offset = order_key(values[(ulong)at * step]) - low;
            if (offset <= high - low) (void)group_add(bins + (offset >> shift), 1);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        uint bin = 0;
        while (bins[bin] < rank) rank -= bins[bin++];
        in_range = bins[bin];
        low += bin << shift;
        high = low + min(high - low, (1u << shift) - 1);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return order_value(high);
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
    if (get_local_id(0) != 0) return;

    const float4 facts = query_facts[query];
    const float radius = fmin(radii[query], rank ? likely_radius(bound, *spread, facts, score) : INFINITY);
    radii[query] = radius;
    cutoffs[query] = cutoff_score(bound, *spread, facts, radius);
    if (query == 0) totals->listed = totals->rescored = totals->unsettled = 0;
}

// Gathers a query's hits into its stretch of `list`, as (lower bound, row), and describes the
// stretch as (start, length, pivot, whether it is complete). At least `first_wave` lower bounds, or
// all of them, do not exceed the pivot. If hits were lost it takes up to `salvage` from each
// segment, which still give a radius for another try.
kernel void select_candidates(global const uint2 *hits, global const uint *counts,
                              global uint *offsets, global const float4 *query_facts,
                              global const uint4 *point_facts, global uint2 *list,
                              volatile global Totals *totals, global uint4 *stretches, uint slices,
                              uint segment_room, uint salvage, uint list_room, uint first_wave, float8 bound) {
    local uint bins[RANK_SCRATCH];
    local uint total, overflows, start, fits;
    const uint query = get_group_id(0), item = get_local_id(0), items = get_local_size(0);
    const uint first_segment = query * slices, segment_end = first_segment + slices;
    if (item == 0) total = overflows = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint segment = first_segment + item; segment < segment_end; segment += items) {
        if (counts[segment] > segment_room) atomic_inc(&overflows);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint most_taken = overflows ? salvage : segment_room;
    for (uint segment = first_segment + item; segment < segment_end; segment += items) {
        offsets[segment] = group_add(&total, min(counts[segment], most_taken));
    }
    GROUP_BARRIER();
    if (item == 0) {
        start = atomic_add(&totals->listed, total);
        fits = start + total <= list_room;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint length = fits ? total : 0, first = fits ? start : 0;
    global uint2 *stretch = list + first;
    // A team of neighbouring work-items copies each segment.
    uint team = items;
    while (team > 1 && team * slices > 4 * items) team /= 2;
    const float4 facts = query_facts[query];
    for (uint slice = item / team; slice < slices && length; slice += items / team) {
        const uint segment = first_segment + slice;
        const uint count = min(counts[segment], most_taken), offset = offsets[segment];
        for (uint slot = item % team; slot < count; slot += team) {
            const uint2 hit = hits[segment * segment_room + slot];
            const uint4 point = point_facts[hit.y];
            const float lower = lower_bound(bound, facts, as_float4(point), as_float(hit.x));
            stretch[offset + slot] = (uint2)(as_uint(lower), point.w);
        }
    }

    const float pivot = value_at_rank((global const uint *)stretch, 2, length, min(first_wave, length), bins);
    if (item == 0) stretches[query] = (uint4)(first, length, as_uint(pivot), fits && !overflows);
}
