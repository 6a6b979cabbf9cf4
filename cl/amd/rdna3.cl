// WMMA on RDNA3, in waves of 32. matrix/tensor.cl says what the names mean.
//
// Points are the product's rows. A lane holds both units of row lane % 16 of each operand, so lanes
// 16 to 31 repeat the others, as the instruction demands. Its sums are for every other point.

// The compiler dies, and may end the process, if it meets the instruction on another target.
#if !defined(MODELLED) && (!defined(__GFX11__) || defined(__AMDGCN_WAVEFRONT_SIZE) && __AMDGCN_WAVEFRONT_SIZE != 32)
#error "this needs gfx11 with waves of 32"
#else
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define QUERIES_HELD 1
#define FIRST_QUERY(lane) ((lane) % 16)
#define FIRST_POINT(lane) ((lane) / 16)
#define SHARER(lane) ((lane) / 16)
#define SUM_INDEX(nth) (nth)
#define POINT_OFFSET(nth) ((nth) * 2)

typedef int8 Queries;
typedef int8 Points;
typedef SUM8 Sums;

INLINE Points load_points(local const uint4 *strip, uint rows, uint lane) {
    return (int8)(as_int4(strip[lane % 16]), as_int4(strip[rows + lane % 16]));
}
#define load_queries load_points

INLINE Sums multiply_add(Queries queries, Points points, Sums sums) {
#if INTEGER_SUMS
    sums = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, points.lo, true, queries.lo, sums, false);
    return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, points.hi, true, queries.hi, sums, false);
#else
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(as_half16(points), as_half16(queries), sums);
#endif
}

#endif
