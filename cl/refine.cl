// The stage between a coarse screen and f64: it estimates a query's candidates again in f32, with a
// team of work-items to each pair, and drops those that the tighter bound rules out.

#define TEAM 8
#define MOST_FINISH_ITEMS 256

#ifndef ROWS_ARE_BITS

// The loads that a work-item has in flight.
#define AHEAD (SOLO ? 1 : 8 >> HAS_F64_ROWS)

#define FOUR_OF(type, row, at) (are_aligned ? PASTE(load4_, type)(row, at) : PASTE(gather4_, type)(row, at))

// The sums of estimate.cl over every `team`-th four columns, from those at `lane`. The first lanes also
// take the columns that are left over.
INLINE float2 share_of_sums(global const POINT *point, global const QUERY *query, uint columns, uint lane, uint team,
                            bool are_aligned) {
#pragma OPENCL FP_CONTRACT ON
    float4 sum = 0.0f, square = 0.0f;
#pragma unroll 1
    for (uint first = lane; first < columns / 4; first += AHEAD * team) {
        PointFour loaded[AHEAD];
#pragma unroll
        for (uint step = 0; step < AHEAD; step++) {
            loaded[step] = FOUR_OF(POINT, point, min(first + step * team, columns / 4 - 1));
        }
#pragma unroll
        for (uint step = 0; step < AHEAD; step++) {
            const uint at = first + step * team;
            const QueryFour four = FOUR_OF(QUERY, query, min(at, columns / 4 - 1));
#if USES_ORIGIN
            const float4 other = FROM_ORIGIN(float4, PASTE(widen4_, POINT)(loaded[step]), PASTE(widen4_, QUERY)(four));
            const float4 own = 0.0f;
#else
            const float4 other = convert_float4(loaded[step]), own = convert_float4(four);
#endif
            sum = at < columns / 4 ? ADD_TO_SUM(sum, other, own) : sum;
            square = at < columns / 4 ? other * other + square : square;
        }
    }
    for (uint at = columns - columns % 4 + lane; at < columns && !are_aligned; at += team) {
#if USES_ORIGIN
        const float other = FROM_ORIGIN(float, PASTE(widen_, POINT)(point, at), PASTE(widen_, QUERY)(query, at)), own = 0.0f;
#else
        const float other = PASTE(narrow_, POINT)(point, at), own = PASTE(narrow_, QUERY)(query, at);
#endif
        sum.x = ADD_TO_SUM(sum.x, other, own);
        square.x = other * other + square.x;
    }
    const float2 pairs = JOIN_SUMS(sum.xy, sum.zw);
    return (float2)(JOIN_SUMS(pairs.x, pairs.y), SUMS_PRODUCTS ? square.x + square.y + square.z + square.w : 0.0f);
}

// Keeps those of the `count` candidates that may be within `reach`, a placed length, and adds their
// number to `kept`, which starts at 0. There are at least four columns. The whole work-group calls it.
INLINE void refine(global const POINT *points, global const QUERY *query, uint columns, global uint2 *shortlist,
                   uint count, float reach, local float2 *shares, local uint *kept) {
    const uint item = get_local_id(0), items = get_local_size(0), team = min((uint)TEAM, items);
    const uint additions = columns / (4 * team) + TEAM + 3, first_of_team = item - item % team;
    float query_square = 0.0f;
#if SUMS_PRODUCTS
    float4 squares = 0.0f;
    for (uint at = item % team; at < columns / 4 && count > 0; at += team) {
        const float4 own = convert_float4(PASTE(gather4_, QUERY)(query, at));
        squares += own * own;
    }
    for (uint at = columns - columns % 4 + item % team; at < columns && count > 0; at += team) {
        squares.x += PASTE(narrow_, QUERY)(query, at) * PASTE(narrow_, QUERY)(query, at);
    }
    shares[item].x = squares.x + squares.y + squares.z + squares.w;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint lane = 0; lane < team; lane++) query_square += shares[first_of_team + lane].x;
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

    // In each round a team takes one candidate, and its first work-item judges it.
    for (uint first = 0; first < count; first += items / team) {
        const uint at = first + item / team;
        const uint2 candidate = shortlist[min(at, count - 1)];
        global const POINT *point = points + (ulong)candidate.y * columns;
        if (at < count && ARE_ALIGNED(columns)) shares[item] = share_of_sums(point, query, columns, item % team, team, true);
        if (at < count && !ARE_ALIGNED(columns)) shares[item] = share_of_sums(point, query, columns, item % team, team, false);
        GROUP_BARRIER();
        if (at < count && item == first_of_team) {
            float2 sums = 0.0f;
            for (uint lane = 0; lane < team; lane++) {
                sums = (float2)(JOIN_SUMS(sums.x, shares[item + lane].x), sums.y + shares[item + lane].y);
            }
            const float estimate = estimate_of(sums.x, sums.y, query_square, additions);
            if (length_below(estimate, 0.0f, additions) <= reach) shortlist[group_add(kept, 1)] = candidate;
        }
        GROUP_BARRIER();
    }
}

#endif
