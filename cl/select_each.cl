// select.cl's two kernels for a small k and many queries, where one work-item serves each query. A
// work-group would have too little to do.

#define MOST_RANK 6

// The smallest values so far, in order.
typedef struct {
    float values[MOST_RANK];
} Least;

INLINE void start_least(Least *least) {
#pragma unroll
    for (uint at = 0; at < MOST_RANK; at++) least->values[at] = INFINITY;
}

INLINE void add_to_least(Least *least, float value) {
#pragma unroll
    for (uint at = 0; at < MOST_RANK; at++) {
        const float lower = fmin(least->values[at], value);
        value = fmax(least->values[at], value);
        least->values[at] = lower;
    }
}

INLINE float least_at_rank(const Least *least, uint rank) {
    float value = least->values[0];
#pragma unroll
    for (uint at = 1; at < MOST_RANK; at++) value = at < rank ? fmax(value, least->values[at]) : value;
    return value;
}

kernel void threshold_each(global const uint *samples, global const float4 *query_facts, global const float *spread,
                           global float *radii, global float *cutoffs, global Totals *totals, uint query_count,
                           uint sample_count, uint rank, float8 bound) {
    const uint query = get_global_id(0);
    if (query >= query_count) return;
    Least least;
    start_least(&least);
    for (uint at = 0; at < sample_count; at++) add_to_least(&least, as_float(samples[query * sample_count + at]));
    set_cutoff(query_facts, spread, radii, cutoffs, totals, query, rank, -least_at_rank(&least, rank), bound);
}

kernel void select_each(global const uint2 *hits, global const uint *counts, global const float4 *query_facts,
                        global const uint4 *point_facts, global uint2 *list, volatile global Totals *totals,
                        global uint4 *stretches, uint query_count, uint slices, uint pocket_room, uint salvage,
                        uint list_room, uint first_wave, float8 bound) {
    const uint query = get_global_id(0), first_pocket = query * slices, pocket_end = first_pocket + slices;
    if (query >= query_count) return;
    bool overflows = false;
    for (uint pocket = first_pocket; pocket < pocket_end; pocket++) overflows |= counts[pocket] > pocket_room;
    const uint most_taken = overflows ? salvage : pocket_room;
    uint total = 0, length = 0;
    for (uint pocket = first_pocket; pocket < pocket_end; pocket++) total += min(counts[pocket], most_taken);
    const uint start = atomic_add(&totals->listed, total);
    const bool fits = start + total <= list_room;

    Least least;
    start_least(&least);
    const float4 facts = query_facts[query];
    for (uint pocket = first_pocket; pocket < pocket_end && fits; pocket++) {
        const uint count = min(counts[pocket], most_taken);
        for (uint slot = 0; slot < count; slot++) {
            const uint2 candidate = candidate_of(hits[pocket * pocket_room + slot], facts, point_facts, bound);
            list[start + length++] = candidate;
            add_to_least(&least, as_float(candidate.x));
        }
    }
    stretches[query] = (uint4)(fits ? start : 0, length, as_uint(least_at_rank(&least, first_wave)), fits && !overflows);
}
