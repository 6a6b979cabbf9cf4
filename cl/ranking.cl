// Measures pairs in f64 and writes results, for `finish` and for the exact route.
//
// An entry is (distance, row), with the distance as an integer of the same order.
//
// Parameters
//   POINT, QUERY  the caller's types
//   TOGETHER      how many points a work-item measures at once, to overlap their chains of fma

#define SIGN_BIT (1ul << 63)

INLINE ulong2 entry_of(double distance, uint row) {
    const ulong bits = as_ulong(distance);
    return (ulong2)(bits & SIGN_BIT ? ~bits : bits | SIGN_BIT, row);
}
INLINE double distance_of(ulong2 entry) { return as_double(entry.x & SIGN_BIT ? entry.x ^ SIGN_BIT : ~entry.x); }

// Adds columns 4 * at to 4 * at + 3, of rows that are aligned to four elements.
INLINE Sums add_four(Sums sums, global const POINT *point, global const QUERY *query, uint at) {
#ifdef ROWS_ARE_BITS
    return add_column(sums, ((global const uint *)point)[at], ((global const uint *)query)[at]);
#else
    const double4 other = PASTE(widen4_, POINT)(point, at), own = PASTE(widen4_, QUERY)(query, at);
    sums = add_column(add_column(sums, other.x, own.x), other.y, own.y);
    return add_column(add_column(sums, other.z, own.z), other.w, own.w);
#endif
}

INLINE void measure(global const POINT *points, const uint rows[TOGETHER], global const QUERY *query,
                    uint columns, double distances[TOGETHER]) {
    global const POINT *point[TOGETHER];
    Sums sums[TOGETHER];
#pragma unroll
    for (uint each = 0; each < TOGETHER; each++) {
        point[each] = points + (ulong)rows[each] * columns;
        sums[each] = 0;
    }

    // Rows are aligned for vector loads only when four divides their length.
    if (columns % 4 == 0) {
#if TOGETHER == 1
#pragma unroll 8
#endif
        for (uint at = 0; at < columns / 4; at++) {
#pragma unroll
            for (uint each = 0; each < TOGETHER; each++) sums[each] = add_four(sums[each], point[each], query, at);
        }
    } else {
        for (uint at = 0; at < columns; at++) {
            const double own = PASTE(widen_, QUERY)(query, at);
#pragma unroll
            for (uint each = 0; each < TOGETHER; each++) {
                sums[each] = add_column(sums[each], PASTE(widen_, POINT)(point[each], at), own);
            }
        }
    }

#pragma unroll
    for (uint each = 0; each < TOGETHER; each++) distances[each] = distance_from(sums[each]);
}

// Writes a query's `count` entries, and pads them to k.
INLINE void write_results(global const ulong2 *entries, uint count, uint k, uint row, global uint *indices,
                          global double *distances) {
    for (uint rank = get_local_id(0); rank < k; rank += get_local_size(0)) {
        const ulong2 entry = rank < count ? entries[rank] : entry_of(INFINITY, NO_ROW);
        distances[(ulong)row * k + rank] = distance_of(entry);
        indices[(ulong)row * k + rank] = (uint)entry.y;
    }
}
