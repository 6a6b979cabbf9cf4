// WMMA on RDNA4, in waves of 32. matrix/tensor.cl says what the names mean.
//
// Points are the product's rows. A lane holds unit lane / 16 of row lane % 16 of each operand, and
// the sums of eight consecutive points. Any order of the columns will do if both operands share it.

// The compiler dies, and may end the process, if it meets the instruction on another target.
#if !defined(MODELLED) && (!defined(__GFX12__) || defined(__AMDGCN_WAVEFRONT_SIZE) && __AMDGCN_WAVEFRONT_SIZE != 32)
#error "this needs gfx12 with waves of 32"
#else
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define QUERIES_HELD 1
#define FIRST_QUERY(lane) ((lane) % 16)
#define FIRST_POINT(lane) ((lane) / 16 * 8)
#define SHARER(lane) ((lane) / 16)
#define SUM_INDEX(nth) (nth)
#define POINT_OFFSET(nth) ((nth) / 8 * 16 + (nth) % 8)

typedef int4 Queries;
typedef int4 Points;
typedef SUM8 Sums;

INLINE Points load_points(local const uint4 *strip, uint rows, uint lane) {
    return as_int4(strip[lane / 16 * rows + lane % 16]);
}
#define load_queries load_points

INLINE Sums multiply_add(Queries queries, Points points, Sums sums) {
#if INTEGER_SUMS
    sums = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, points.lo, true, queries.lo, sums, false);
    return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, points.hi, true, queries.hi, sums, false);
#else
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(as_half8(points), as_half8(queries), sums);
#endif
}

#endif
