// `exact` as a source of pairs. Work-group (q, s) measures query q against slice s of its cloud.

// With several slices, the slots start as zeros.
kernel void compare_within(global const POINT *points, global const QUERY *queries, global const uint *chunk_rows,
                           uint chunk_start, uint columns, uint dimensions, CONSUMER_PARAMETERS) {
    local Shared shared;
    const uint slot = first + get_group_id(0), query = row_in_chunk(chunk_rows, chunk_start, slot);
    const uint slice = get_group_id(1), slices = get_num_groups(1), items = get_local_size(0);
#ifdef IMAGES
    // In a small cell, most images are not at home.
    if (!images[query].is_home) {
        if (!lists && slice == 0 && get_local_id(0) == 0) fill_slot(slots, slot, query, 0, 0, false);
        return;
    }
#endif
    Taker taker = taker_for(&shared, query, dimensions, 1.0, CONSUMER_ARGUMENTS);
    MEET(CLK_LOCAL_MEM_FENCE);

    const List own_list = list_for(slot, CONSUMER_ARGUMENTS);
    global Slot *own = slot_at(slots, slot);
    const bool is_idle = isnan(as_double(taker.radius)) || (lists && own_list.room == 0);
    const ulong start = max(taker.rule.start, taker.least_row), stop = is_idle ? 0 : taker.rule.end;
    for (ulong at = start + slice * items + get_local_id(0); at < stop; at += slices * items) {
        const uint row = (uint)at;
        if (!wants(&taker, row)) continue;
        const double distance = measure_pair(search, points + at * columns, queries + (ulong)query * columns, columns);
        if (!take_measured(&taker, row, after_hook(search, taker.rule.index, row, distance))) continue;
        put_row(&own_list, slices == 1 ? group_add(&shared.listed, 1) : atomic_inc(lists ? &own->cursor : &own->listed), row);
    }
    if (lists) return;

    hand_in(&taker, takings_in(job_space, job_at), false);
    if (get_local_id(0) != 0) return;
    if (slices == 1) {
        fill_slot(slots, slot, query, shared.taken[0], shared.listed, false);
        return;
    }
    if (slice == 0) own->query = query;
    atomic_add(&own->taken, shared.taken[0]);
}
