// Finds what a search's filters allow in each box, so that a walk can skip those that hold nothing.

INLINE Span span_of_leaf(global const Search *search, global const uint *rows, uint leaf, uint count) {
    const uint labels_at = scanned_labels(search)->points_at;
    Span span = {UINT_MAX, 0};
    for (uint within = 0; within < LEAF && leaf < (count - 1) / LEAF + 1; within++) {
        const uint row = rows[leaf * LEAF + within];
        const uint label = labels_at ? table(search, labels_at)[row] : 0, passes = -(uint)passes_mask(search, row);
        span.least = min(span.least, label | ~passes);
        span.greatest = max(span.greatest, label & passes);
    }
    return span;
}

// The spans start at word `spans_at` of `span_space`. Work-groups are as in `fill_boxes`.
kernel void fill_spans(global const Search *search, global const uint *rows, global uint *span_space, uint spans_at,
                       uint count, uint depth, uint top_depth, uint levels) {
    global Span *spans = (global Span *)((global uchar *)span_space + (size_t)spans_at * 4);
    const uint top = (1u << top_depth) + get_group_id(0);
    for (uint level = levels; level-- > 0;) {
        for (uint at = get_local_id(0); at < 1u << level; at += get_local_size(0)) {
            const uint node = (top << level) + at;
            if (top_depth + level < depth) {
                spans[node].least = min(spans[2 * node].least, spans[2 * node + 1].least);
                spans[node].greatest = max(spans[2 * node].greatest, spans[2 * node + 1].greatest);
            } else {
                spans[node] = span_of_leaf(search, rows, node - (1u << depth), count);
            }
        }
        GROUP_BARRIER();
    }
}
