// finish.cl for a small k and many queries, where one work-item serves each query.

kernel void finish_each(global const POINT *points, global const QUERY *queries, global const Search *search,
                        global const uint2 *list, global const uint4 *stretches, global const double2 *gauges,
                        global uint *indices, global double *distances, global uint2 *unsettled,
                        volatile global Totals *totals, global const float *radii, global const uint *chunk_rows,
                        uint chunk_start, uint query_count, uint columns, uint dimensions, uint k, ulong radius) {
    const uint slot = get_global_id(0);
    if (slot >= query_count) return;
    const Rule rule = rule_for(search, row_in_chunk(chunk_rows, chunk_start, slot));
    const uint4 stretch = stretches[slot];
    const double2 gauge = gauges[slot];
    const float pivot = as_float(stretch.z), covered = radii[slot];
    const bool is_complete = stretch.w;
    const ulong2 farthest = entry_of(as_double(radius), NO_ROW);
    Answer answer = {indices + (ulong)rule.query * k, distances + (ulong)rule.query * k, k, 0, farthest};
    float reach = gauged_length(as_double(radius), dimensions, gauge);

    // The list is passed twice, once for each wave. Work-items that measure at different turns of a
    // loop do so one after another, so each first finds its next candidate in a loop of its own.
    const uint end = is_complete ? 2 * stretch.y : stretch.y;
    uint scored = 0;
    for (uint next = 0; next < end;) {
        uint2 candidate;
        bool is_due;
        do {
            const bool is_first_wave = next < stretch.y;
            candidate = list[stretch.x + (is_first_wave ? next : next - stretch.y)];
            is_due = as_float(candidate.x) <= reach && (as_float(candidate.x) <= pivot) == is_first_wave;
        } while (++next < end && !is_due);
        const uint row = candidate.y;
        if (!is_due || row == rule.self || !passes_other_labels(search, rule.query, row)) continue;

        double measured;
        measure(points, &row, 1, queries + (ulong)rule.query * columns, columns, FEW_STEPS, &measured);
        scored++;
        if (as_float(candidate.x) > gauged_length(measured, dimensions, gauge)) atomic_inc(&totals->contradicted);
        const ulong2 entry = entry_of(measured, row);
        if (precedes(entry, farthest)) add_to_answer(&answer, entry);
        if (answer.count == k) reach = gauged_length(distance_of(answer.last), dimensions, gauge);
    }

    pad_answer(&answer);
    atomic_add(&totals->scored, scored);
    if (is_complete && reach <= covered) return;
    unsettled[atomic_inc(&totals->unsettled)] = (uint2)(slot, as_uint(is_complete ? reach : fmin(reach, covered)));
}
