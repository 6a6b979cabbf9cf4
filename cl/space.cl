// Places the caller's rows where a plain distance between them bounds the metric: bits become
// zeros and ones, and rows that are compared by angle get length 1. `model/space.rs` does the same.
//
// A frame is (scale, centre...), and turns a placed value into (value - centre) * scale.
//
// Parameters
//   ELEMENT  the caller's type
//   one of the ROWS_ARE_ names, one of the SCALING_ names and one of the NORM_ names, from the
//   metric's Rust file

// Where framed values are clamped, so that their squares stay finite in f32.
#define FRAME_LIMIT 0x1p40f

#if FP64

#ifdef ROWS_ARE_BITS
#define ELEMENTS_IN_ROW(dimensions) ((dimensions) / 8)
INLINE double coordinate(global const ELEMENT *row, uint at) { return row[at / 8] >> at % 8 & 1; }
#else
#define ELEMENTS_IN_ROW(dimensions) (dimensions)
INLINE double coordinate(global const ELEMENT *row, uint at) { return PASTE(widen_, ELEMENT)(row, at); }
#endif

// What a row's coordinates are multiplied by.
typedef double Factor;

// The sum of the squares of every so many of a row's coordinates, and the largest of them.
INLINE double2 sizes_of(global const ELEMENT *row, uint first, uint apart, uint dimensions) {
    double2 sizes = 0.0;
#pragma unroll 4
    for (uint at = first; at < dimensions; at += apart) {
        sizes = (double2)(fma(coordinate(row, at), coordinate(row, at), sizes.x), fmax(sizes.y, fabs(coordinate(row, at))));
    }
    return sizes;
}

INLINE Factor factor_for(double2 sizes, uint dimensions, bool is_query) {
    const double square = sizes.x, largest = sizes.y;
#if defined(SCALING_UNIT_LENGTH)
    return square > 0.0 ? 1.0 / sqrt(square) : 0.0;
#elif defined(SCALING_SHORT_QUERIES)
    // A query's length does not change its order of the points, and bound_dot.cl limits it.
    const double allowed_length = fmax(sqrt((double)dimensions) / 4.0, 1.0);
    return is_query ? 1.0 / fmax(fmax(sqrt(square) / allowed_length, largest), 1e-75) : 1.0;
#elif defined(SCALING_NONE)
    return 1.0;
#else
#error "the metric has no scaling"
#endif
}

INLINE Factor row_factor(global const ELEMENT *row, uint dimensions, bool is_query) {
    return factor_for(sizes_of(row, 0, 1, dimensions), dimensions, is_query);
}

INLINE double frame_scale(global const ulong *frame, bool is_query) {
#ifdef NORM_PRODUCT
    if (is_query) return 1.0;
#endif
    return as_double(frame[0]);
}

INLINE float framed_value(double value, uint at, Factor factor, global const ulong *frame, bool is_query) {
    const double centred = value * factor - as_double(frame[1 + at]);
    return fmin(fmax((float)(centred * frame_scale(frame, is_query)), -FRAME_LIMIT), FRAME_LIMIT);
}

INLINE float framed(global const ELEMENT *row, uint at, Factor factor, global const ulong *frame, bool is_query) {
    return framed_value(coordinate(row, at), at, factor, frame, is_query);
}

#else

// The host has placed and framed the rows already.
#define ELEMENTS_IN_ROW(dimensions) (dimensions)
typedef float Factor;

INLINE Factor row_factor(global const ELEMENT *row, uint dimensions, bool is_query) { return 1.0f; }

INLINE float framed(global const ELEMENT *row, uint at, Factor factor, global const ulong *frame, bool is_query) {
    return row[at];
}

#endif
