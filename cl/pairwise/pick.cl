// The second half of the `pairwise` strategy: a work-group picks the k nearest from a query's row of the
// table, and orders them.
//
// The range of the distances is cut into equal buckets. The points of the first buckets, up to the one
// with the k-th, are dealt into a list, and each then finds its rank within its bucket by counting.
//
//     listed point:  | where its distance lies within its bucket | its position in the cloud |

#define MOST_BUCKETS 1024
#define MOST_COUNTED 256
#define POSITION_BITS 16
#define POSITION_MASK ((1u << POSITION_BITS) - 1)

// The leading half of a distance's bits, as an integer of the same order.
INLINE uint leading_key(double distance) { return order_key((uint)(as_ulong(distance) >> 32)); }

// A pair that is ruled out becomes a NaN, which no comparison lets through.
#define LEFT_OUT as_double(0x7ffffffffffffffful)
#define LEFT_OUT_KEY 0xffffffffu

typedef struct {
    double lowest, highest, scale, last;
} Range;

INLINE Range range_of(uint low_key, uint high_key, uint buckets) {
    const double lowest = distance_of((ulong2)(upsample(low_key, 0u), 0));
    const double highest = distance_of((ulong2)(min(upsample(high_key, 0xffffffffu), entry_of(INFINITY, 0).x), 0));
    const double places = buckets << POSITION_BITS, scale = places / (highest - lowest);
    const Range range = {lowest, highest, scale > 0.0 && scale < INFINITY ? scale : 0.0, places - 1.0};
    return range;
}

// A distance's bucket, above where it lies within that. Every step keeps the order of the distances.
INLINE uint place_of(double distance, Range range) {
    return range.scale > 0.0 ? (uint)fmin((distance - range.lowest) * range.scale, range.last) : 0;
}

INLINE bool is_nearer(global const double *row, uint listed, uint other) {
    const uint own_at = listed & POSITION_MASK, other_at = other & POSITION_MASK;
    return (row[own_at] < row[other_at]) | ((row[own_at] == row[other_at]) & (own_at < other_at));
}

// Brings the k nearest to the front in order, where distances crowd into one bucket. It is a bitonic
// merge sort in place, whose runs stop growing once they hold k.
INLINE void sort_listed(global const double *row, global uint *list, uint count, uint k) {
    const uint longest = k > 1 ? 2u << (31 - clz(k - 1)) : 1;
    for (uint width = 1; width < count; width *= 2) {
        const uint run = min(width, longest), kept = min(2 * width, longest);
        const uint slots = (count + 2 * width - 1) / (2 * width) * kept;
        for (uint apart = run; apart > 0; apart /= 2) {
            for (uint slot = get_local_id(0); slot < slots; slot += get_local_size(0)) {
                const uint within = slot & (kept - 1), first = slot / kept * 2 * width, at = first + within;
                const uint partner = apart == run ? first + width + run - 1 - within : at + apart;
                if (within & apart || partner >= count || is_nearer(row, list[at], list[partner])) continue;
                const uint farther = list[at];
                list[at] = list[partner];
                list[partner] = farther;
            }
            GROUP_BARRIER();
        }
    }
}

// `buckets` is a multiple of the work-group's size. Pairs are looked at only if the search `excludes` some.
kernel void pick_nearest(global const Search *search, global double *measured, global uint *lists, global uint *indices,
                         global double *distances, uint first_query, uint pitch, uint k, uint buckets, uint excludes,
                         ulong radius) {
    local uint ends[MOST_BUCKETS], item_sizes[ITEMS], sixteen_sizes[ITEMS / 16];
    local uint lowest, highest, highest_least, last_bucket, fullest;
    const uint item = get_local_id(0), items = get_local_size(0);
    const Rule rule = rule_for(search, first_query + get_group_id(0));
    const uint size = rule.end - rule.start;
    global double *row = measured + (ulong)get_group_id(0) * pitch;
    global uint *list = lists + (ulong)get_group_id(0) * pitch;

    for (uint bucket = item; bucket < buckets; bucket += items) ends[bucket] = 0;
    if (item == 0) {
        lowest = LEFT_OUT_KEY;
        highest = highest_least = fullest = 0;
        last_bucket = buckets - 1;
    }
    for (uint at = item; at < (excludes ? size : 0); at += items) {
        if (!(row[at] <= as_double(radius) && admits(search, &rule, rule.start + at))) row[at] = LEFT_OUT;
    }
    uint low = LEFT_OUT_KEY, high = 0;
#pragma unroll 8
    for (uint at = item; at < size; at += items) {
        const uint key = leading_key(row[at]);
        low = min(low, key);
        high = max(high, key == LEFT_OUT_KEY ? 0 : key);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_min(&lowest, low);
    atomic_max(&highest, high);
    // Where each of k work-items has a point at least this near, the farther ones do not matter.
    if (item < k) atomic_max(&highest_least, low);
    barrier(CLK_LOCAL_MEM_FENCE);

    const Range range = range_of(lowest, k <= items ? min(highest, highest_least) : highest, buckets);
    for (uint first = item; first < size; first += 8 * items) {
        double eight[8];
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) eight[nth] = first + nth * items < size ? row[first + nth * items] : LEFT_OUT;
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) {
            if (eight[nth] <= range.highest) atomic_inc(ends + (place_of(eight[nth], range) >> POSITION_BITS));
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // The sizes become starts, and dealing then turns those into ends.
    const uint share = buckets / items;
    uint start = 0;
    for (uint bucket = item * share; bucket < (item + 1) * share; bucket++) start += ends[bucket];
    item_sizes[item] = start;
    barrier(CLK_LOCAL_MEM_FENCE);
    start = 0;
    for (uint other = item - item % 16; other < item; other++) start += item_sizes[other];
    if (item % 16 == 15) sixteen_sizes[item / 16] = start + item_sizes[item];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint sixteen = 0; sixteen < item / 16; sixteen++) start += sixteen_sizes[sixteen];
    for (uint bucket = item * share; bucket < (item + 1) * share && start < k; bucket++) {
        const uint in_bucket = ends[bucket];
        ends[bucket] = start;
        start += in_bucket;
        if (in_bucket > MOST_COUNTED) atomic_max(&fullest, in_bucket);
        if (start >= k) last_bucket = bucket;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint first = item; first < size; first += 8 * items) {
        double eight[8];
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) eight[nth] = first + nth * items < size ? row[first + nth * items] : LEFT_OUT;
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) {
            if (!(eight[nth] <= range.highest)) continue;
            const uint place = place_of(eight[nth], range), bucket = place >> POSITION_BITS;
            if (bucket <= last_bucket) list[atomic_inc(ends + bucket)] = place << POSITION_BITS | (first + nth * items);
        }
    }
    GROUP_BARRIER();

    const uint count = ends[last_bucket];
    const bool is_crowded = fullest > 0;
    sort_listed(row, list, is_crowded ? count : 0, k);
    const ulong first_result = (ulong)rule.query * k;
    for (uint at = item; at < (is_crowded ? min(count, k) : count); at += items) {
        const uint own = list[at];
        const double distance = row[own & POSITION_MASK];
        const uint bucket = place_of(distance, range) >> POSITION_BITS;
        uint rank = is_crowded ? at : bucket ? ends[bucket - 1] : 0;
        for (uint other = rank; other < (is_crowded ? 0 : ends[bucket]); other++) {
            const uint listed = list[other];
            rank += (listed ^ own) >> POSITION_BITS ? listed < own : listed != own && is_nearer(row, listed, own);
        }
        if (rank >= k) continue;
        indices[first_result + rank] = rule.start + (own & POSITION_MASK);
        distances[first_result + rank] = distance;
    }
    for (uint rank = count + item; rank < k; rank += items) {
        indices[first_result + rank] = NO_ROW;
        distances[first_result + rank] = INFINITY;
    }
}
