// The arithmetic of the `vector` strategy, for blocked.cl: f32, in portable OpenCL C.

#define SCORE float
#define SCORES float16
#define LOWEST_SCORE (-INFINITY)

INLINE float score_from_cutoff(float cutoff) { return cutoff; }

INLINE float16 multiply_add(float16 sums, float16 query, float16 points) { return ACCUMULATE(sums, query, points); }

// Bit i says whether lane i reaches the cutoff.
INLINE uint lanes_reaching(float16 scores, float cutoff) {
    const int16 bits = (scores >= cutoff) & (int16)(0x1, 0x2, 0x4, 0x8, 0x10, 0x20, 0x40, 0x80, 0x100,
                                                     0x200, 0x400, 0x800, 0x1000, 0x2000, 0x4000, 0x8000);
    const int8 eight = bits.lo | bits.hi;
    const int4 four = eight.lo | eight.hi;
    const int2 two = four.lo | four.hi;
    return two.x | two.y;
}
