// The contract of every strategy's `distance` kernel.
//
// Work-group (b, s) scores block b of the queries against slice s of the first `tiles` tiles of
// points. It does one of two things with the scores:
//
//   sampling   For each query, each of LANES lanes sees its own share of the slice, and writes its
//              best score, negated:         found[query][slice][lane]
//   scanning   Each pair that reaches the query's cutoff is a hit, (score, position), and goes into
//              the segment of that slice:   found[query][slice][0 .. segment_room]
//              The count includes hits that did not fit:   counts[query][slice]
//
// Segments need no global atomics, and fill evenly because the points are in scattered order.

#define DISTANCE_PARAMETERS(packed_type, bias_type)                                           \
    global const packed_type *restrict points, global const bias_type *restrict biases,       \
        global const packed_type *restrict queries, global const float *restrict cutoffs,     \
        global uint *restrict found, global uint *restrict counts, uint query_count,          \
        uint tiles, uint units, uint segment_room, uint sampling

INLINE uint even_share_start(uint total, uint part, uint parts) {
    return (uint)((ulong)total * part / parts);
}
INLINE uint slice_start(uint tiles) {
    return even_share_start(tiles, get_group_id(1), get_num_groups(1));
}
INLINE uint slice_end(uint tiles) {
    return even_share_start(tiles, get_group_id(1) + 1, get_num_groups(1));
}

// The planner keeps the scratch of a batch within 32-bit indices.
INLINE uint segment_of(uint query) { return query * (uint)get_num_groups(1) + (uint)get_group_id(1); }

INLINE void write_hit(global uint *found, uint segment, uint room, uint slot, float score, uint position) {
    if (slot < room) ((global uint2 *)found)[segment * room + slot] = (uint2)(as_uint(score), position);
}

INLINE void write_sample(global uint *found, uint query, uint lane, float best) {
    found[segment_of(query) * LANES + lane] = as_uint(-best);
}

// One register per query serves as the best score so far when sampling, and as the cutoff when
// scanning. Rows that only pad the last block never have a hit.
INLINE float initial_bar(global const float *cutoffs, uint query, uint query_count, uint sampling) {
    if (sampling) return -INFINITY;
    return query < query_count ? cutoffs[query] : INFINITY;
}

// Ends a scan whose work-group counted the hits of its `block` queries in local memory.
INLINE void publish_counts(global uint *counts, local uint *tallies, uint block, uint query_count) {
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint row = get_local_id(0); row < block; row += get_local_size(0)) {
        const uint query = get_group_id(0) * block + row;
        if (query < query_count) counts[segment_of(query)] = tallies[row];
    }
}
