// Finds the value of a given rank among floats, with a whole work-group of any size.

#define BIN_BITS 6
#define BINS (1 << BIN_BITS)
#define RANK_SCRATCH (BINS + 2)

// The `rank`-th smallest of at most BINS floats. Each work-item counts the values below its own.
INLINE float value_among_few(global const uint *values, uint step, uint count, uint rank, local uint *keys) {
    const uint item = get_local_id(0), items = get_local_size(0);
    if (item == 0) keys[BINS] = 0;
    GROUP_BARRIER();
    for (uint at = item; at < BINS; at += items) keys[at] = at < count ? order_key(values[at * step]) : 0xffffffffu;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = item; at < count; at += items) {
        const uint own = keys[at];
        uint below = 0;
        for (uint first = 0; first < count; first += 8) {
#pragma unroll
            for (uint other = 0; other < 8; other++) below += keys[first + other] < own;
        }
        if (below < rank) atomic_max(keys + BINS, own);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return order_value(keys[BINS]);
}

// The bin that holds the value of this rank, which becomes its rank within that bin.
INLINE uint bin_at_rank(local const uint *bins, uint *rank) {
    uint bin = 0;
    // Eight loads that do not wait for each other take little longer than one.
    for (;; bin += 8) {
        uint in_eight = 0;
#pragma unroll
        for (uint next = 0; next < 8; next++) in_eight += bins[bin + next];
        if (in_eight >= *rank) break;
        *rank -= in_eight;
    }
    while (bins[bin] < *rank) *rank -= bins[bin++];
    return bin;
}

// A value that separates the `rank` smallest floats, and their ties, from the others.
// It narrows a range of keys by one histogram after another. Needs 1 <= rank <= count.
INLINE float value_at_rank(global const uint *values, uint step, uint count, uint rank, local uint *bins) {
#if !SOLO
    if (count <= BINS) return value_among_few(values, step, count, rank, bins);
#endif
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
        const uint bin = bin_at_rank(bins, &rank);
        in_range = bins[bin];
        low += bin << shift;
        high = low + min(high - low, (1u << shift) - 1);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return order_value(high);
}
