// Decides which points could be among the k best. One work-group, of any size, serves each query.
//
//     sample  ->  threshold  ->  scan  ->  select_candidates  ->  finish
//                 a radius,      hits, in   one list of (lower
//                 and its cutoff segments   bound, position)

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

// Turns the `rank`-th best of a query's samples into a radius and the cutoff for that radius.
// With a rank of 0 there was no sampling, and every point passes.
kernel void threshold(global const uint *samples, global const float4 *query_facts,
                      global const float *spread, global float *radii, global float *cutoffs,
                      global uint *list_length, uint sample_count, uint rank, float8 bound) {
    local uint bins[RANK_SCRATCH];
    const uint query = get_group_id(0);
    // With no samples the call has nothing to read, and keeps the barriers out of a branch.
    const float score = -value_at_rank(samples + query * sample_count, 1, sample_count, rank, bins);
    if (get_local_id(0) != 0) return;

    const float4 facts = query_facts[query];
    const float radius = rank ? likely_radius(bound, *spread, facts, score) : INFINITY;
    radii[query] = radius;
    cutoffs[query] = cutoff_score(bound, *spread, facts, radius);
    if (query == 0) *list_length = 0;
}

// Gathers a query's hits into its stretch of `list`, as (lower bound, position), and describes the
// stretch as (start, length, pivot, radius). At least `first_wave` lower bounds, or all of them, do
// not exceed the pivot. The length is UNRESOLVED if hits were lost or are fewer than k.
kernel void select_candidates(global const uint2 *hits, global const uint *counts,
                              global uint *offsets, global const float4 *query_facts,
                              global const float4 *point_facts, global const float *radii,
                              global uint2 *list, volatile global uint *list_length,
                              global uint4 *stretches, uint slices, uint segment_room,
                              uint list_room, uint k, uint first_wave, float8 bound) {
    local uint bins[RANK_SCRATCH];
    local uint total, lost, start;
    const uint query = get_group_id(0), item = get_local_id(0), items = get_local_size(0);
    const uint first_segment = query * slices;
    if (item == 0) total = lost = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint segment = first_segment + item; segment < first_segment + slices; segment += items) {
        const uint count = counts[segment];
        offsets[segment] = group_add(&total, count);
        if (count > segment_room) atomic_inc(&lost);
    }
    GROUP_BARRIER();
    if (item == 0) {
        const bool usable = lost == 0 && total >= k;
        start = usable ? atomic_add(list_length, total) : 0;
        if (!usable || start + total > list_room) total = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint length = total;
    global uint2 *stretch = list + (length ? start : 0);
    // A team of neighbouring work-items copies each segment.
    uint team = items;
    while (team > 1 && team * slices > 4 * items) team /= 2;
    const float4 facts = query_facts[query];
    for (uint slice = item / team; slice < slices && length; slice += items / team) {
        const uint segment = first_segment + slice;
        const uint count = counts[segment], offset = offsets[segment];
        for (uint slot = item % team; slot < count; slot += team) {
            const uint2 hit = hits[segment * segment_room + slot];
            const float lower = lower_bound(bound, facts, point_facts[hit.y], as_float(hit.x));
            stretch[offset + slot] = (uint2)(as_uint(lower), hit.y);
        }
    }

    const float pivot = value_at_rank((global const uint *)stretch, 2, length, min(first_wave, length), bins);
    if (item == 0) {
        stretches[query] = (uint4)(start, length ? length : UNRESOLVED, as_uint(pivot), as_uint(radii[query]));
    }
}
