// One minus the cosine of the angle. metric.cl says what each part is for.

// point . query, point . point and query . query
typedef double3 Sums;
#define SHARING_SUMS(own, of_point, of_query) (double3)((own).x, (of_point).y, (of_query).z)
#define NEEDS_SQUARES 1
#define SUMS_OF_PRODUCTS(product, point_square, query_square) (double3)(product, point_square, query_square)

INLINE Sums add_column(Sums sums, double point, double query) {
    return (double3)(fma(point, query, sums.x), fma(point, point, sums.y), fma(query, query, sums.z));
}

INLINE double distance_from(Sums sums) { return fmin(fmax(1.0 - sums.x / sqrt(sums.y * sums.z), 0.0), 2.0); }

INLINE double placed_length(double distance, uint dimensions) {
    return sqrt(2.0 * (distance + (dimensions + 8) * 0x1p-50));
}

INLINE double sure_length(double distance, uint dimensions) {
    return sqrt(2.0 * fmax(distance - (dimensions + 8) * 0x1p-50, 0.0));
}

INLINE bool accepts_row(double first, double last, double square) { return square >= 1e-150 && square <= 1e150; }
