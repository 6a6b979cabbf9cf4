// Where the host finishes: thins each query's candidates out to little more than k, so that few
// have to cross the bus and be read from the host's memory. One work-group serves each query.
//
// It estimates candidates again in f32 from the framed rows, in the two waves of finish.cl. The
// k-th estimate gives a smaller radius, and a candidate is dropped only if its lower bound is beyond
// that. So whatever the radius, no point within it is missing, and the host's proof is the usual one.
// docs/bounds.md derives the bound. Lengths are in packed units.
//
// `shortlists` starts with (start, length, radius, whether it is complete) for each query, and the
// candidates follow. `totals->scored` counts them, even those that `room` has no place for.

#define TEAM 8
#define MOST_ITEMS 256

// Framed values are clamped at twice this.
#define NEAR_CLAMP 0x1p39f

// The terms of a pair's sum, and of the magnitude from which its error follows.
#if defined(NORM_PRODUCT)
#define TERMS(point, query) ((point) * (query))
#define MAGNITUDES(point, query) fabs((point) * (query))
#elif defined(NORM_EUCLIDEAN)
#define TERMS(point, query) (((point) - (query)) * ((point) - (query)))
#define MAGNITUDES(point, query) ((query) * (query))
#else
#define TERMS(point, query) fabs((point) - (query))
#define MAGNITUDES(point, query) fabs(query)
#endif
#ifdef NORM_MAXIMUM
#define JOIN(a, b) fmax(a, b)
#else
#define JOIN(a, b) ((a) + (b))
#endif

// The sum, the magnitude, and the largest value of either row.
INLINE float4 join_shares(float4 a, float4 b) { return (float4)(JOIN(a.xy, b.xy), fmax(a.z, b.z), 0.0f); }

INLINE float4 share_of_column(float point, float query) {
    return (float4)(TERMS(point, query), MAGNITUDES(point, query), fmax(fabs(point), fabs(query)), 0.0f);
}

INLINE float4 share_of_pair(global const float *point, global const float *query, uint columns, uint lane, uint team) {
    float4 share = 0.0f;
    // Other rows are not aligned for wide loads.
    const uint fours = columns % 4 ? 0 : columns / 4;
#pragma unroll 4
    for (uint at = lane; at < fours; at += team) {
        const float4 a = ((global const float4 *)point)[at], b = ((global const float4 *)query)[at];
        share = join_shares(share, join_shares(join_shares(share_of_column(a.x, b.x), share_of_column(a.y, b.y)),
                                               join_shares(share_of_column(a.z, b.z), share_of_column(a.w, b.w))));
    }
    for (uint at = fours * 4 + lane; at < columns; at += team) share = join_shares(share, share_of_column(point[at], query[at]));
    return share;
}

// A proven lower bound, and how far above it the truth can be.
INLINE float2 bound_and_margin(float4 pair, uint additions, float gain) {
    const float relative = 1.01f * 0x1p-24f * (additions + 16) + 0x1p-18f;
#ifdef NORM_PRODUCT
    const float error = relative * pair.y + 0x1p-58f;
    return pair.z < NEAR_CLAMP ? (float2)(-pair.x - error, 2.5f * error) * (gain * gain) : (float2)(-INFINITY, INFINITY);
#else
#ifdef NORM_EUCLIDEAN
    pair.xy = sqrt(pair.xy);
#endif
    const float error = relative * pair.x + 0x1p-22f * pair.y + 0x1p-50f;
    return (float2)(fmax(pair.x - error, 0.0f), pair.z < NEAR_CLAMP ? 2.5f * error : INFINITY) * gain;
#endif
}

kernel void shortlist(global const float *points, global const float *queries, global const Search *search,
                      global const uint2 *list, global const uint4 *stretches, global const float *radii,
                      global uint2 *work, global uint2 *shortlists, volatile global Totals *totals,
                      global const uint *chunk_rows, uint chunk_start, uint columns, uint k, uint room, uint gain) {
    local float4 shares[MOST_ITEMS];
    local uint bins[RANK_SCRATCH];
    local uint picked, widest_margin, kept, start;
    const uint slot = get_group_id(0), item = get_local_id(0), items = get_local_size(0);
    const uint team = min((uint)TEAM, items), row = row_in_chunk(chunk_rows, chunk_start, slot);
    // The scan has applied the filters, but for a second kind of labels.
    const uint self = search->skips_self ? rule_for(search, row).self : NO_ROW;
    const bool has_two_labels = search->same.points_at && search->other.points_at;
    global const float *query = queries + (ulong)row * columns;
    const uint4 stretch = stretches[slot];
    global uint2 *own = work + stretch.x;

    if (item == 0) picked = widest_margin = kept = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const float pivot = as_float(stretch.z);
    float radius = radii[slot];
    uint estimated = 0;
    for (uint wave = 0; wave < 2; wave++) {
        for (uint at = item; at < stretch.y; at += items) {
            const uint2 candidate = list[stretch.x + at];
            const float lower = as_float(candidate.x);
            const bool is_due = wave == 0 ? lower <= pivot : lower > pivot && lower <= radius;
            if (is_due && candidate.y != self && (!has_two_labels || passes_other_labels(search, row, candidate.y))) {
                own[group_add(&picked, 1)] = candidate;
            }
        }
        GROUP_BARRIER();

        // In each round a team takes one candidate, and its first work-item bounds it.
        const uint count = picked;
        for (uint first = estimated; first < count; first += items / team) {
            const uint at = first + item / team;
            if (at < count) shares[item] = share_of_pair(points + (ulong)own[at].y * columns, query, columns, item % team, team);
            GROUP_BARRIER();
            if (at < count && item % team == 0) {
                float4 pair = shares[item];
                for (uint lane = 1; lane < team; lane++) pair = join_shares(pair, shares[item + lane]);
                const float2 bounded = bound_and_margin(pair, columns / team + TEAM, gain);
                // The screen's own bound stays if it is the higher, so that the host still checks it.
                own[at].x = as_uint(fmax(bounded.x, as_float(own[at].x)));
                // Positive floats are ordered as their bits are.
                atomic_max(&widest_margin, as_uint(bounded.y));
            }
            GROUP_BARRIER();
        }
        estimated = count;

        const float kth = value_at_rank((global const uint *)own, 2, count, min(k, count), bins);
        const float reach = kth + as_float(widest_margin);
        if (count >= k && reach < INFINITY) radius = fmin(radius, reach + 0x1p-16f * fabs(reach));
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    uint own_count = 0;
    for (uint at = item; at < estimated; at += items) own_count += as_float(own[at].x) <= radius;
    uint offset = group_add(&kept, own_count);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0) {
        start = atomic_add(&totals->scored, kept);
        const bool fits = start + kept <= room;
        ((global uint4 *)shortlists)[slot] = (uint4)(start, fits ? kept : 0, as_uint(radius), fits && stretch.w);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    global uint2 *to = shortlists + 2 * get_num_groups(0) + start;
    for (uint at = item; at < estimated && start + kept <= room; at += items) {
        if (as_float(own[at].x) <= radius) to[offset++] = own[at];
    }
}
