// Sorts many entries by distance in a fixed number of passes, where merging takes one for each doubling.
//
// The range of the distances is cut into equal buckets. The entries are dealt to those, and each then
// finds its rank within its bucket by counting. Distances that crowd into one bucket are merged instead.

#define BUCKET_GROUPS 15
#define BUCKETS (BUCKET_GROUPS * 32)
#define LEAST_DEALT 129
#define MOST_IN_BUCKET 512

typedef struct {
    uint ends[BUCKETS], group_sizes[BUCKET_GROUPS];
    uint lowest, highest, fullest;
} Buckets;

// Every step of this keeps the order of the distances.
INLINE uint bucket_of(ulong2 entry, float lowest, float scale) {
    return min((uint)(((float)distance_of(entry) - lowest) * scale), BUCKETS - 1u);
}

// Returns false if it has left the entries as they were.
INLINE bool sort_in_buckets(global ulong2 *entries, global ulong2 *spare, uint count, uint keep, local Buckets *buckets) {
    const uint item = get_local_id(0), items = get_local_size(0);
    for (uint bucket = item; bucket < BUCKETS; bucket += items) buckets->ends[bucket] = 0;
    if (item == 0) {
        buckets->lowest = 0xffffffffu;
        buckets->highest = buckets->fullest = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint low = 0xffffffffu, high = 0;
    for (uint at = item; at < count; at += items) {
        const uint key = order_key(as_uint((float)distance_of(entries[at])));
        low = min(low, key);
        high = max(high, key);
    }
    atomic_min(&buckets->lowest, low);
    atomic_max(&buckets->highest, high);
    barrier(CLK_LOCAL_MEM_FENCE);

    const float lowest = order_value(buckets->lowest), scale = BUCKETS / (order_value(buckets->highest) - lowest);
    const bool has_range = scale > 0.0f && scale < INFINITY;
    for (uint at = item; at < count && has_range; at += items) {
        atomic_inc(buckets->ends + bucket_of(entries[at], lowest, scale));
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // The sizes become starts, first within groups of buckets. Dealing then turns those into ends.
    for (uint group = item; group < BUCKET_GROUPS; group += items) {
        uint start = 0, fullest = 0;
#pragma unroll 8
        for (uint bucket = group * 32; bucket < group * 32 + 32; bucket++) {
            const uint size = buckets->ends[bucket];
            buckets->ends[bucket] = start;
            start += size;
            fullest = max(fullest, size);
        }
        buckets->group_sizes[group] = start;
        atomic_max(&buckets->fullest, fullest);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bucket = item; bucket < BUCKETS; bucket += items) {
        uint before = 0;
        for (uint group = 0; group < bucket / 32; group++) before += buckets->group_sizes[group];
        buckets->ends[bucket] += before;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint dealt = has_range && buckets->fullest <= MOST_IN_BUCKET ? count : 0;
    for (uint at = item; at < dealt; at += items) {
        const ulong2 entry = entries[at];
        spare[atomic_inc(buckets->ends + bucket_of(entry, lowest, scale))] = entry;
    }
    GROUP_BARRIER();
    for (uint at = item; at < dealt; at += items) {
        const ulong2 own = spare[at];
        const uint bucket = bucket_of(own, lowest, scale);
        const uint start = bucket ? buckets->ends[bucket - 1] : 0, end = start < keep ? buckets->ends[bucket] : start;
        uint rank = start;
#pragma unroll 4
        for (uint other = start; other < end; other++) rank += precedes(spare[other], own);
        if (rank < keep) entries[rank] = own;
    }
    GROUP_BARRIER();
    return dealt > 0;
}

// Like `sort_entries`, for entries of distances.
INLINE void sort_by_distance(global ulong2 *entries, global ulong2 *spare, uint count, uint keep, local Buckets *buckets) {
#if !SOLO
    if (count >= LEAST_DEALT) count = sort_in_buckets(entries, spare, count, keep, buckets) ? 0 : count;
#endif
    sort_entries(entries, spare, count, keep);
}
