// A made-up instruction of 4 queries by 4 points whose eight lanes exchange nothing, so that the
// shared kernel can run where there are no sub-groups, as in Oclgrind. matrix/tensor.cl says what
// the names mean.

#define QUERIES_HELD 1
#define FIRST_QUERY(lane) ((lane) % 4)
#define FIRST_POINT(lane) ((lane) / 4 * 2)
#define SHARER(lane) ((lane) / 4)
#define SUM_INDEX(nth) (nth)
#define POINT_OFFSET(nth) ((nth) / 2 * 4 + (nth) % 2)

typedef uint8 Queries;
typedef struct {
    uint8 first, second;
} Points;
typedef SUM2 Sums;

INLINE uint8 load_row(local const uint4 *row, uint rows) { return (uint8)(row[0], row[rows]); }

INLINE Queries load_queries(local const uint4 *band, uint rows, uint lane) { return load_row(band + lane % 4, rows); }

INLINE Points load_points(local const uint4 *strip, uint rows, uint lane) {
    const Points own = {load_row(strip + lane / 4 * 2, rows), load_row(strip + lane / 4 * 2 + 1, rows)};
    return own;
}

INLINE SUM row_product(uint8 a, uint8 b) { return unit_product(a.lo, b.lo) + unit_product(a.hi, b.hi); }

INLINE Sums multiply_add(Queries queries, Points points, Sums sums) {
    return sums + (Sums)(row_product(queries, points.first), row_product(queries, points.second));
}
