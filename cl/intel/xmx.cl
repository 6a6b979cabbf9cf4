// XMX on Intel's GPUs, in sub-groups of 8 or 16: the device's smallest. matrix/tensor.cl says what
// the names mean.
//
// Points are the product's eight rows, and each lane holds a slice of every one. A lane also holds
// a step of one query whole, and all the sums of that query.

#define QUERIES_HELD 1
#define FIRST_QUERY(lane) (lane)
#define FIRST_POINT(lane) 0
#define SHARER(lane) 0
#define SUM_INDEX(nth) (nth)
#define POINT_OFFSET(nth) (nth)

#if SUB_GROUP == 8
#define SLICE int
#else
#define SLICE short
#endif
#define SLICES_IN_UNIT (SUB_GROUP / 2)

typedef int8 Queries;
typedef PASTE(SLICE, 8) Points;
typedef SUM8 Sums;

INLINE Queries load_queries(local const uint4 *band, uint rows, uint lane) {
    return (int8)(as_int4(band[lane]), as_int4(band[rows + lane]));
}

INLINE Points load_points(local const uint4 *strip, uint rows, uint lane) {
    local const SLICE *own = (local const SLICE *)(strip + lane / SLICES_IN_UNIT * rows) + lane % SLICES_IN_UNIT;
#define OF_POINT(nth) own[(nth) * SLICES_IN_UNIT]
    return (Points)(OF_POINT(0), OF_POINT(1), OF_POINT(2), OF_POINT(3), OF_POINT(4), OF_POINT(5), OF_POINT(6), OF_POINT(7));
}

INLINE Sums multiply_add(Queries queries, Points points, Sums sums) {
#if INTEGER_SUMS
    return intel_sub_group_i8_i8_matrix_mad_k32(points, queries, sums);
#else
    return intel_sub_group_f16_f16_matrix_mad_k16(points, queries, sums);
#endif
}
