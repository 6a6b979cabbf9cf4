// Hopper's matrix instruction in f64. `matrix/models/doubles.cl` stands in for this file in tests.
//
// Parameters
//   STAGED  the type in which rows lie in local memory, which holds their values exactly

// Four columns of eight rows. A lane holds column lane % 4 of row lane / 4.
typedef double Eight;

INLINE Eight load_eight(local const STAGED *first, uint stride) {
    const uint lane = get_local_id(0) % 32;
    return first[lane / 4 * stride + lane % 4];
}

// Adds the products of 16 queries with 8 points. The sums lie as fragments.cl draws them.
INLINE double4 add_four_columns(double4 sums, Eight upper, Eight lower, Eight points) {
    double x, y, z, w;
    __asm__ volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %8, %9, %10};"
                     : "=d"(x), "=d"(y), "=d"(z), "=d"(w)
                     : "d"(upper), "d"(lower), "d"(points), "d"(sums.x), "d"(sums.y), "d"(sums.z), "d"(sums.w));
    return (double4)(x, y, z, w);
}
