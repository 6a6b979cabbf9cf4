// The contract: each metric as a fixed sequence of correctly rounded f64 operations.
// docs/metrics.md states them, and `measure.rs` does the same on the host.
//
// Parameters
//   METRIC_EUCLIDEAN, METRIC_COSINE and so on: one of them is defined

#define EARTH_RADIUS 6371008.8

#if defined(METRIC_HAMMING) || defined(METRIC_JACCARD)
#define ROWS_ARE_BITS 1

// The bits that differ, and the bits that are set in either row.
typedef uint2 Sums;

INLINE Sums add_column(Sums sums, uint point, uint query) {
    return sums + (uint2)(popcount(point ^ query), popcount(point | query));
}

INLINE double distance_from(Sums sums) {
#ifdef METRIC_HAMMING
    return sums.x;
#else
    return (double)sums.x / max(sums.y, 1u);
#endif
}

#elif defined(METRIC_COSINE)

// point . query, point . point and query . query
typedef double3 Sums;

INLINE Sums add_column(Sums sums, double point, double query) {
    return (double3)(fma(point, query, sums.x), fma(point, point, sums.y), fma(query, query, sums.z));
}

INLINE double distance_from(Sums sums) { return fmin(fmax(1.0 - sums.x / sqrt(sums.y * sums.z), 0.0), 2.0); }

#else

typedef double Sums;

INLINE Sums add_column(Sums sum, double point, double query) {
#if defined(METRIC_DOT)
    return fma(point, query, sum);
#elif defined(METRIC_MANHATTAN)
    return sum + fabs(point - query);
#elif defined(METRIC_CHEBYSHEV)
    return fmax(sum, fabs(point - query));
#else
    return fma(point - query, point - query, sum);
#endif
}

// The way along the Earth's surface between unit vectors whose squared distance is given. Drivers
// differ in their arctangents, so it halves the angle until a short series is accurate.
INLINE double arc_length(double squared_chord) {
    const double square = fmin(squared_chord, 4.0);
    double tangent = sqrt(square) / (2.0 + sqrt(4.0 - square));
    for (uint halving = 0; halving < 3; halving++) tangent /= 1.0 + sqrt(fma(tangent, tangent, 1.0));
    double series = 0.0;
#pragma unroll
    for (int odd = 15; odd > 0; odd -= 2) series = fma(-(tangent * tangent), series, 1.0 / odd);
    return 32.0 * EARTH_RADIUS * (tangent * series);
}

INLINE double distance_from(Sums sum) {
#if defined(METRIC_EUCLIDEAN)
    return sqrt(sum);
#elif defined(METRIC_DOT)
    return 0.0 - sum;
#elif defined(METRIC_HAVERSINE)
    return arc_length(sum);
#else
    return sum;
#endif
}

#endif

// Rows at this distance or less lie at most so far apart once space.cl has placed them.
INLINE double placed_length(double distance, uint dimensions) {
#if defined(METRIC_SQEUCLIDEAN) || defined(METRIC_HAMMING)
    return sqrt(distance);
#elif defined(METRIC_COSINE) || defined(METRIC_JACCARD)
#ifdef METRIC_JACCARD
    distance = distance < 1.0 ? distance / (2.0 - distance) : INFINITY;
#endif
    return sqrt(2.0 * (distance + (dimensions + 8) * 0x1p-50));
#elif defined(METRIC_HAVERSINE)
    // The sine's series, cut after a positive term, is too large.
    const double angle = distance / EARTH_RADIUS, square = angle * angle;
    return angle < 3.0 ? angle * (1.0 - square / 24.0 * (1.0 - square / 80.0)) : INFINITY;
#else
    return distance;
#endif
}

// The same in packed units, rounded up.
INLINE float packed_length(double distance, uint dimensions, double scale) {
    const float length = fmax((float)(placed_length(distance, dimensions) * scale), -0x1p120f);
    return length * (length < 0.0f ? ROUND_DOWN : ROUND_UP) + 0x1p-100f;
}
