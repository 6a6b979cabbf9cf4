// Adds up the gradient of a weighted sum of the distances that a search has found. The slopes are taken in f64, since
// squares leave f32's range long before a distance does. `team` neighbouring lanes of a warp share a pair.
//
// Parameters
//   POINT, QUERY  the caller's types
//   TAKES_ROOT    1 for `euclidean`

#if HAS_F64_ROWS
typedef double Real;
INLINE void add_to(global Real *sum, Real term) { __asm__ volatile("red.global.add.f64 [%0], %1;" ::"l"(sum), "d"(term) : "memory"); }
#else
typedef float Real;
INLINE void add_to(global Real *sum, Real term) { __asm__ volatile("red.global.add.f32 [%0], %1;" ::"l"(sum), "f"(term) : "memory"); }
#endif

INLINE double sum_in_team(double share, uint team) {
    for (uint apart = 1; apart < team; apart *= 2) {
        uint low = (uint)as_ulong(share), high = as_ulong(share) >> 32;
        __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %2, 31, 0xffffffff; shfl.sync.bfly.b32 %1, %1, %2, 31, 0xffffffff;"
                         : "+r"(low), "+r"(high)
                         : "r"(apart));
        share += as_double(upsample(high, low));
    }
    return share;
}

// An index counts from the start of its cloud, and the clouds have so many points and queries each.
kernel void add_slopes(global const POINT *points, global const QUERY *queries, global const long *indices,
                       global const Real *weights, global Real *of_points, global Real *of_queries, ulong pairs, uint k,
                       uint cloud_points, uint cloud_queries, uint columns, uint team, uint wants_points, uint wants_queries) {
    const ulong at = get_global_id(0) / team, pair = min(at, pairs - 1), query = pair / k;
    const long index = indices[pair];
    const ulong point = query / cloud_queries * cloud_points + index;
    const uint first = get_local_id(0) % team, end = at < pairs && (ulong)index < cloud_points ? columns : 0;
#define FOR_COLUMNS for (uint column = first; column < end; column += team)
#define OF_POINT PASTE(widen_, POINT)(points + point * columns, column)
#define OF_QUERY PASTE(widen_, QUERY)(queries + query * columns, column)

    const double weight = weights[pair];
#if defined(SCALING_UNIT_LENGTH)
    double product = 0.0, point_square = 0.0, query_square = 0.0;
    FOR_COLUMNS product += OF_POINT * OF_QUERY, point_square += OF_POINT * OF_POINT, query_square += OF_QUERY * OF_QUERY;
    const double per_point = rsqrt(sum_in_team(point_square, team)), per_query = rsqrt(sum_in_team(query_square, team));
    const double cosine = sum_in_team(product, team) * per_point * per_query;
#elif TAKES_ROOT
    double square = 0.0;
    FOR_COLUMNS square += (OF_POINT - OF_QUERY) * (OF_POINT - OF_QUERY);
    square = sum_in_team(square, team);
    // Rows that coincide have no direction.
    const double factor = square > 0.0 ? rsqrt(square) : 0.0;
#else
    const double factor = 2.0;
#endif
    FOR_COLUMNS {
#if defined(SCALING_UNIT_LENGTH)
        const double own = OF_POINT * per_point, other = OF_QUERY * per_query;
        const double2 slopes = (double2)((own * cosine - other) * per_point, (other * cosine - own) * per_query);
#elif defined(SCALING_SHORT_QUERIES)
        const double2 slopes = (double2)(-OF_QUERY, -OF_POINT);
#else
        const double2 slopes = (double2)(OF_POINT - OF_QUERY, OF_QUERY - OF_POINT) * factor;
#endif
        if (wants_points) add_to(of_points + point * columns + column, slopes.x * weight);
        if (wants_queries) add_to(of_queries + query * columns + column, slopes.y * weight);
    }
}
