// The exact route: every pair in f64, for queries whose candidates no bound separates.
//
// Points come in rounds of scattered positions. `offer` appends those that beat a query's k-th best
// so far, and `keep_best` sorts and cuts back to k. A round is never longer than the room behind
// the first k entries, so nothing overflows whatever the data.
//
//     entry_space[query]:  k best | this round's offers ... | as much again, for sorting

kernel void offer(global const POINT *points, global const QUERY *queries, global ulong2 *entry_space,
                  volatile global uint *counts, BATCH_PARAMETERS, uint point_count, uint stride,
                  uint dimensions, uint k, uint entry_room, uint take_root, uint round_start,
                  uint round_end) {
    const uint slot = get_group_id(0);
    const uint first = round_start + (get_group_id(1) * get_local_size(0) + get_local_id(0)) * TOGETHER;
    if (first >= round_end) return;
    global ulong2 *entries = entry_space + (ulong)slot * 2 * entry_room;

    uint rows[TOGETHER];
    ulong2 measured[TOGETHER];
#pragma unroll
    for (uint each = 0; each < TOGETHER; each++) rows[each] = scattered_row(first + each, stride, point_count);
    measure(points, rows, queries + (ulong)BATCH_ROW(slot) * dimensions, dimensions, take_root, measured);
#pragma unroll
    for (uint each = 0; each < TOGETHER; each++) {
        if (first + each >= round_end) continue;
        if (round_start == 0) {
            entries[first + each] = measured[each];
        } else if (precedes(measured[each], entries[k - 1])) {
            entries[atomic_inc(counts + slot)] = measured[each];
        }
    }
}

kernel void keep_best(global ulong2 *entry_space, global uint *counts, global uint *indices,
                      global ulong *distances, BATCH_PARAMETERS, uint point_count, uint k,
                      uint entry_room, uint round_start, uint round_end) {
    const uint slot = get_group_id(0);
    global ulong2 *entries = entry_space + (ulong)slot * 2 * entry_room;
    sort_entries(entries, entries + entry_room, round_start == 0 ? round_end : counts[slot], k);
    if (get_local_id(0) == 0) counts[slot] = k;
    if (round_end == point_count) write_results(entries, k, BATCH_ROW(slot), indices, distances);
}
