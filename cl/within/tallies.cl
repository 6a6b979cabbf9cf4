// Turns the slots of `consumer.cl` into offsets and counts, and starts and ends a forest.

#define MOST_ITEMS 256

// A sum of lengths, and the greatest of them.
INLINE ulong2 joined(ulong2 one, ulong2 other) { return (ulong2)(one.x + other.x, max(one.y, other.y)); }

// Leaves in `shares` what each work-item and those before it have together.
INLINE void join_in_group(local ulong2 *shares, ulong2 own) {
    const uint item = get_local_id(0);
    shares[item] = own;
    MEET(CLK_LOCAL_MEM_FENCE);
    for (uint gap = 1; gap < get_local_size(0); gap *= 2) {
        if (item >= gap) own = joined(own, shares[item - gap]);
        MEET(CLK_LOCAL_MEM_FENCE);
        shares[item] = own;
        MEET(CLK_LOCAL_MEM_FENCE);
    }
}

// A work-group has a block of the lengths, and each of its work-items a share of that.
INLINE ulong2 own_share(uint count, uint block) {
    const ulong start = (ulong)get_group_id(0) * block, length = (block - 1) / get_local_size(0) + 1;
    const ulong2 ends = start + length * (ulong2)(get_local_id(0), get_local_id(0) + 1);
    return min(ends, (ulong2)min(start + block, (ulong)count));
}

// Adds up every so many lengths of a range, several loads at a time. A length is word `word` of each `stride` words.
INLINE ulong2 sum_of_every(global const uint *lengths, uint stride, uint word, ulong2 range, uint gap) {
    ulong2 sum = 0;
    for (ulong first = range.x; first < range.y; first += 8 * gap) {
        uint own[8];
#pragma unroll
        for (uint each = 0; each < 8; each++) own[each] = first + each * gap < range.y ? lengths[(first + each * gap) * stride + word] : 0;
#pragma unroll
        for (uint each = 0; each < 8; each++) sum = joined(sum, (ulong2)own[each]);
    }
    return sum;
}

kernel void sum_blocks(global const uint *lengths, global ulong2 *sums, uint stride, uint word, uint count, uint block) {
    local ulong2 shares[MOST_ITEMS];
    join_in_group(shares, sum_of_every(lengths, stride, word, own_share(count, block), 1));
    if (get_local_id(0) == 0) sums[get_group_id(0)] = shares[get_local_size(0) - 1];
}

// Writes where each list starts, and then where the last ends. The total and the greatest length also go to three
// words of `summary_space`. Unless it `has_sums`, each work-group adds up the earlier lengths itself.
kernel void add_up(global const uint *lengths, global const ulong2 *sums, global ulong *starts,
                   global uint *summary_space, uint summary_at, uint has_sums, uint stride, uint word, uint count,
                   uint block) {
    local ulong2 shares[MOST_ITEMS], earlier[MOST_ITEMS];
    const uint item = get_local_id(0), items = get_local_size(0);
    const ulong2 share = own_share(count, block), own = sum_of_every(lengths, stride, word, share, 1);
    ulong2 before = 0;
    if (has_sums) {
        for (uint other = item; other < get_group_id(0); other += items) before = joined(before, sums[other]);
    } else {
        before = sum_of_every(lengths, stride, word, (ulong2)(item, get_group_id(0) * block), items);
    }
    join_in_group(earlier, before);
    join_in_group(shares, own);

    const ulong2 so_far = joined(earlier[items - 1], shares[item]);
    ulong start = so_far.x - own.x;
#pragma unroll 8
    for (ulong at = share.x; at < share.y; at++) {
        starts[at] = start;
        start += lengths[at * stride + word];
    }
    if (item + 1 < items || get_group_id(0) + 1 < get_num_groups(0)) return;
    starts[count] = start;
    vstore3((uint3)((uint)start, (uint)(start >> 32), (uint)so_far.y), 0, summary_space + summary_at);
}

// Writes each slot's matches at its query. A later launch overwrites those of the queries that were cut.
kernel void place_counts(global const uint4 *slots, global ulong *counts, uint count) {
    if (get_global_id(0) >= count) return;
    const uint4 slot = slots[get_global_id(0)];
    counts[slot.x] = slot.y + slot.z;
}

// Writes each slot's query and its matches, which is half as much for the host to read.
kernel void pack_counts(global const uint4 *slots, global uint2 *parts, uint count) {
    if (get_global_id(0) < count) parts[get_global_id(0)] = slots[get_global_id(0)].xy;
}

// Each point starts as a cluster of its own, unless the forest `continues` an earlier one.
kernel void plant_forest(global const uint *earlier, global uint *forest, uint count, uint continues) {
    const uint point = get_global_id(0);
    if (point < count) forest[point] = continues ? earlier[point] : point;
}

kernel void name_clusters(volatile global uint *forest, global ulong *labels, uint count) {
    if (get_global_id(0) < count) labels[get_global_id(0)] = root_of(forest, get_global_id(0));
}
