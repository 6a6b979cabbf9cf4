// What follows a metric's own block, which is a file of metrics/. Each block is one fixed sequence of
// correctly rounded f64 operations, the same as in its Rust file, and docs/metrics.md states it.
//
// Every block defines these. None has a default, so a block that lacks one does not compile.
//   Sums           what is added up over the columns, from zero
//   add_column     adds one column of a point and of a query
//   distance_from  turns the sums into the distance
//   placed_length  how far apart rows at this distance or less can lie, once space.cl has placed them
//   sure_length    how far apart placed rows may lie, and still be at this distance or less
//   accepts_row    whether a finite row is allowed, from its first and last values and its squared length
//
// A metric that is placed by scaling, or bounded as a product, also defines these for `pairwise/multiply.cl`.
//   SUMS_OF_PRODUCTS  the sums, from the pair's product and the two rows' squares
//   NEEDS_SQUARES     0 if that leaves the squares out

// A pair's sums, given also those of another pair with the same point, and of one with the same query.
// A block whose sums are partly of one row alone defines this, so that a tile adds those up only once.
#ifndef SHARING_SUMS
#define SHARING_SUMS(own, of_point, of_query) (own)
#endif

// `placed_length` in packed units, rounded up.
INLINE float packed_length(double distance, uint dimensions, double scale) {
    const float length = fmax((float)(placed_length(distance, dimensions) * scale), -0x1p120f);
    return length * (length < 0.0f ? ROUND_DOWN : ROUND_UP) + 0x1p-100f;
}

// The same for a screen's query, by its gauge: a scale, and an offset if pack.cl has pulled it in.
INLINE float gauged_length(double distance, uint dimensions, double2 gauge) {
    if (gauge.y == 0.0) return packed_length(distance, dimensions, gauge.x);
    const double length = placed_length(distance, dimensions) * gauge.x;
    return sqrt((float)fmax(length * length - gauge.y, 0.0)) * ROUND_UP;
}

// `sure_length` in packed units, rounded down. The square of a greater distance could overflow.
INLINE float packed_sure_length(double distance, uint dimensions, double scale) {
    const float length = fmin((float)(sure_length(fmin(distance, 1e150), dimensions) * scale), 0x1p100f);
    return length * (length < 0.0f ? ROUND_UP : ROUND_DOWN) - 0x1p-100f;
}
