// MFMA on CDNA2 to CDNA4, in waves of 64. matrix/tensor.cl says what the names mean.
//
// Points are the product's rows. A lane holds quarter lane / 16 of a step of row lane % 16 of each
// operand, and the sums of four consecutive points.
//
// Parameters
//   CDNA  2, or 3 for CDNA3 and CDNA4

// The compiler dies, and may end the process, if it meets the instruction on another target.
#if !defined(MODELLED) && !(CDNA == 2 && defined(__gfx90a__)) && \
    !(CDNA == 3 && (defined(__gfx942__) || defined(__gfx950__)))
#error "this needs gfx90a, gfx942 or gfx950"
#else
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define QUERIES_HELD 1
#define FIRST_QUERY(lane) ((lane) % 16)
#define FIRST_POINT(lane) ((lane) / 16 * 4)
#define SHARER(lane) ((lane) / 16)
#define SUM_INDEX(nth) (nth)
#define POINT_OFFSET(nth) ((nth) / 4 * 16 + (nth) % 4)

typedef int2 Queries;
typedef int2 Points;
typedef SUM4 Sums;

INLINE Points load_points(local const uint4 *strip, uint rows, uint lane) {
    return ((local const int2 *)(strip + lane / 32 * rows + lane % 16))[lane / 16 % 2];
}
#define load_queries load_points

INLINE Sums multiply_add(Queries queries, Points points, Sums sums) {
#if !INTEGER_SUMS
    return __builtin_amdgcn_mfma_f32_16x16x16f16(as_half4(points), as_half4(queries), sums, 0, 0, 0);
#elif CDNA == 3
    return __builtin_amdgcn_mfma_i32_16x16x32_i8(as_long(points), as_long(queries), sums, 0, 0, 0);
#else
    sums = __builtin_amdgcn_mfma_i32_16x16x16i8(points.x, queries.x, sums, 0, 0, 0);
    return __builtin_amdgcn_mfma_i32_16x16x16i8(points.y, queries.y, sums, 0, 0, 0);
#endif
}

#endif
