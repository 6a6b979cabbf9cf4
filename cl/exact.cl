// The exact route for any k: every pair in f64. exact_slices.cl is faster where k is small.
//
// A query's points come in rounds of scattered positions. `offer` appends those that beat its k-th
// best so far, and `keep_best` sorts and cuts back to k. A round is never longer than the room
// behind the entries kept, so nothing overflows whatever the data. If the search lists each query's rows,
// the positions are those of its list.
//
//     entry_space[query]:  k best | this round's offers ... | as much again, for sorting

// `counts` starts at zero. `kths` has no value in the first round.
kernel void offer(global const POINT *points, global const QUERY *queries, global const Search *search,
                  global ulong2 *entry_space, volatile global uint *counts, global const ulong2 *kths,
                  global const uint *chunk_rows, uint chunk_start, uint columns, uint entry_room,
                  uint round_start, uint round_end, ulong radius) {
    const uint slot = get_group_id(0), query = row_in_chunk(chunk_rows, chunk_start, slot);
    const Rule rule = rule_for(search, query);
    const uint size = search->listed_at ? search->listed_width : rule.end - rule.start, end = min(round_end, size);
    const uint first = round_start + (get_group_id(1) * get_local_size(0) + get_local_id(0)) * TOGETHER;
    if (first >= end) return;
    global ulong2 *entries = entry_space + (ulong)slot * 2 * entry_room;
    const ulong2 kth = round_start == 0 ? entry_of(as_double(radius), NO_ROW) : kths[slot];

    uint rows[TOGETHER];
    double measured[TOGETHER];
    uint present = 0;
#pragma unroll
    for (uint each = 0; each < TOGETHER; each++) {
        const uint position = min(first + each, end - 1);
        const uint row = search->listed_at ? listed_row(search, &rule, position)
                                           : rule.start + scattered_row(position, cloud_strides(search)[rule.cloud], size);
        present |= (uint)(first + each < end && row != NO_ROW) << each;
        rows[each] = row == NO_ROW ? 0 : row;
    }
    if (!present) return;
    global const QUERY *own = queries + (ulong)query * columns;
#ifdef WRAPS
#pragma unroll
    for (uint each = 0; each < TOGETHER; each++) measured[each] = measure_pair(search, points + (ulong)rows[each] * columns, own, columns);
#else
    measure(points, rows, TOGETHER, own, columns, LONE_STEPS, measured);
#endif
#pragma unroll
    for (uint each = 0; each < TOGETHER; each++) {
        if (!(present >> each & 1)) continue;
        const ulong2 entry = entry_if_admitted(search, &rule, rows[each], measured[each]);
        if (precedes(entry, kth)) entries[atomic_inc(counts + slot)] = entry;
    }
}

kernel void keep_best(global ulong2 *entry_space, global uint *counts, global ulong2 *kths,
                      global uint *indices, global double *distances, global const uint *chunk_rows,
                      uint chunk_start, uint k, uint entry_room, uint is_last_round, ulong radius) {
    local Buckets buckets;
    const uint slot = get_group_id(0), count = counts[slot], kept = min(count, k);
    global ulong2 *entries = entry_space + (ulong)slot * 2 * entry_room;
    sort_by_distance(entries, entries + entry_room, count, kept, &buckets);
    if (get_local_id(0) == 0) {
        counts[slot] = kept;
        kths[slot] = kept == k ? entries[k - 1] : entry_of(as_double(radius), NO_ROW);
    }
    if (is_last_round) write_results(entries, kept, k, row_in_chunk(chunk_rows, chunk_start, slot), indices, distances);
}
