// The arithmetic of the `tiled-int8` strategy, for tiled.cl: each word holds four signed bytes.
//
// Parameters
//   DOT_DP4A, DOT_SDOT4 or DOT_SUDOT4 for that instruction. With none it is plain arithmetic, from
//   which Intel's compiler makes its own

INLINE int add_dot(int sum, int a, int b) {
#if defined(COUNTS_BITS)
    return sum + popcount(a & b);
#elif defined(DOT_DP4A)
    __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#elif defined(DOT_SDOT4)
    return __builtin_amdgcn_sdot4(a, b, sum, false);
#elif defined(DOT_SUDOT4)
    return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#else
    const char4 x = as_char4(a), y = as_char4(b);
    return sum + x.s0 * y.s0 + x.s1 * y.s1 + x.s2 * y.s2 + x.s3 * y.s3;
#endif
}

#undef ACCUMULATE
#define ACCUMULATE(sums, query, points)                                                   \
    (int4)(add_dot((sums).x, query, (points).x), add_dot((sums).y, query, (points).y), \
           add_dot((sums).z, query, (points).z), add_dot((sums).w, query, (points).w))
