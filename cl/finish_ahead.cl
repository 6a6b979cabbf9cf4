// Measures the first wave of finish.cl beforehand, where a few queries have more of it than their own work-groups
// can take at once. A row of work-groups shares each query's candidates, and leaves each distance at its
// candidate's place in `shortlists`.

#define SIFTED_AT_ONCE 1024

kernel void measure_ahead(global const POINT *points, global const QUERY *queries, global const uint2 *list,
                          global const uint4 *stretches, global double *shortlists, global const uint *chunk_rows,
                          uint chunk_start, uint columns) {
    local uint2 chosen[SIFTED_AT_ONCE];  // (place in the list, row)
    local uint count;
    const uint slot = get_group_id(0), item = get_local_id(0), items = get_local_size(0), shares = get_num_groups(1);
    global const QUERY *query = queries + (ulong)row_in_chunk(chunk_rows, chunk_start, slot) * columns;
    const uint4 stretch = stretches[slot];
    const uint share = (stretch.y + shares - 1) / shares, skipped = min((uint)get_group_id(1) * share, stretch.y);
    const uint start = stretch.x + skipped, end = start + min(share, stretch.y - skipped);

    for (uint first = start; first < end; first += SIFTED_AT_ONCE) {
        // They are gathered first, since work-items with nothing to measure take as long as their neighbours.
        if (item == 0) count = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint at = first + item; at < min(first + SIFTED_AT_ONCE, end); at += items) {
            const uint2 candidate = list[at];
            if (as_float(candidate.x) <= as_float(stretch.z)) chosen[group_add(&count, 1)] = (uint2)(at, candidate.y);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint nth = item; nth < count; nth += items) {
            const uint row = chosen[nth].y;
            double measured;
            measure(points, &row, 1, query, columns, LONE_STEPS, &measured);
            shortlists[chosen[nth].x] = measured;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
