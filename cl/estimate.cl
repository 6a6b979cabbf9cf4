// Bounds a pair's placed length from below, in f32, straight from the caller's rows. It needs no
// frame and no packed copy. docs/bounds.md derives it. Rows of bits have no such bound.
//
// Add up a `sum` over the columns with ADD_TO_SUM, in any order. Where SUMS_PRODUCTS, also add up both
// rows' squares. `estimate_of` turns those into a value that orders the pairs, and `length_below`
// turns that value into the bound.
//
// Parameters
//   HAS_F64_ROWS  1 if the points or the queries are f64

#ifndef ROWS_ARE_BITS

#if defined(SCALING_NONE)
#define SUMS_PRODUCTS 0
#else
#define SUMS_PRODUCTS 1
#endif

// Differences of f64 rows are taken from an origin near them, so that f32 keeps their last digits.
#define USES_ORIGIN (HAS_F64_ROWS && !SUMS_PRODUCTS)

// These take scalars or vectors.
#if SUMS_PRODUCTS
#define ADD_TO_SUM(sum, point, query) ((point) * (query) + (sum))
#elif defined(NORM_EUCLIDEAN)
#define ADD_TO_SUM(sum, point, query) (((point) - (query)) * ((point) - (query)) + (sum))
#elif defined(NORM_SUM)
#define ADD_TO_SUM(sum, point, query) (fabs((point) - (query)) + (sum))
#elif defined(NORM_MAXIMUM)
#define ADD_TO_SUM(sum, point, query) fmax(fabs((point) - (query)), sum)
#endif
#ifdef NORM_MAXIMUM
#define JOIN_SUMS(a, b) fmax(a, b)
#else
#define JOIN_SUMS(a, b) ((a) + (b))
#endif

// Clamping never lengthens a difference, and keeps infinities from meeting.
#define FROM_ORIGIN(type, values, origin) clamp(PASTE(convert_, type)((values) - (origin)), -0x1p100f, 0x1p100f)

// The relative error of a sum in which no term passes through more than so many additions.
INLINE float sum_error(uint additions) { return 1.01f * 0x1p-24f * (additions + 16); }

INLINE float estimate_of(float sum, float point_square, float query_square, uint additions) {
#if SUMS_PRODUCTS
    // Within this range, nothing has overflowed, and what has underflowed does not count.
    const bool is_bounded = fmin(point_square, query_square) >= 0x1p-60f && fmax(point_square, query_square) <= 0x1p60f;
    const float both = point_square * query_square;
#if defined(SCALING_UNIT_LENGTH)
    return is_bounded ? fmax(1.0f - sum * rsqrt(both) - 2.1f * sum_error(additions), 0.0f) : 0.0f;
#elif defined(SCALING_SHORT_QUERIES)
    return is_bounded ? -sum - 1.1f * sum_error(additions) * both * rsqrt(both) : -FLT_MAX;
#endif
#else
    return sum;
#endif
}

// `query_length` is the sum of the query's absolute values as they were used, if USES_ORIGIN.
INLINE float length_below(float estimate, float query_length, uint additions) {
#if defined(SCALING_SHORT_QUERIES)
    return estimate > -FLT_MAX ? estimate : -INFINITY;
#elif defined(SCALING_UNIT_LENGTH)
    return sqrt(2.0f * estimate) * ROUND_DOWN;
#else
    estimate = fmin(estimate, FLT_MAX);
#ifdef NORM_EUCLIDEAN
    estimate = sqrt(estimate);
#endif
    return estimate * (1.0f - sum_error(additions)) * ROUND_DOWN - 0x1p-22f * query_length - 0x1p-58f;
#endif
}

#endif
