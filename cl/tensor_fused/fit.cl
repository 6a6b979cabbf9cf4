// Fits the frame of rows.cl to a few rows of each side, and clears its totals. One work-group does it.
//
// Parameters
//   ITEMS  the size of the work-group

#define SAMPLED 16

// A usual framed row is about two to this power long. Under `cosine`, short rows lose more than long ones.
#ifdef SCALING_UNIT_LENGTH
#define USUAL_EXPONENT 12
#else
#define USUAL_EXPONENT 10
#endif

INLINE double if_finite(double value) { return fabs(value) < INFINITY ? value : 0.0; }

// A power of two, so that it rounds nothing.
INLINE float scale_for(double square) {
    const int exponent = (int)(as_ulong(square) >> 53 & 0x3ff) - 511;
    return square > 0.0 ? as_float((uint)(127 + clamp(USUAL_EXPONENT - exponent, -60, 60)) << 23) : 1.0f;
}

// `shift_count` is the columns with their padding. A probe allows the sums only half of their error.
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void fit_few(global const POINT *points, global const QUERY *queries, global Frame *frame, uint point_count,
             uint query_count, uint columns, uint shift_count, uint is_probe) {
    local double4 shares[ITEMS], sixteens[ITEMS / 16];
    const uint item = get_local_id(0);
    global float *shifts = (global float *)(frame + 1);

    // The squares of a usual point and a usual query, as they are and then from the centre.
    double4 squares = 0.0;
    for (uint column = item; column < columns; column += ITEMS) {
        double2 values[SAMPLED], sums = 0.0;
#pragma unroll
        for (uint nth = 0; nth < SAMPLED; nth++) {
            const ulong point = (ulong)point_count * (2 * nth + 1) / (2 * SAMPLED);
            const ulong query = (ulong)query_count * (2 * nth + 1) / (2 * SAMPLED);
            values[nth] = (double2)(if_finite(PASTE(widen_, POINT)(points + point * columns, column)),
                                    if_finite(PASTE(widen_, QUERY)(queries + query * columns, column)));
            sums += values[nth];
        }
        const float mean = sums.x / SAMPLED, centre = ARE_BYTES ? rint(mean) : mean;
        shifts[column] = centre;
#pragma unroll
        for (uint nth = 0; nth < SAMPLED; nth++) {
            const double4 both = (double4)(values[nth], values[nth] - centre);
            squares = fma(both, both, squares);
        }
    }
    shares[item] = squares / SAMPLED;
    barrier(CLK_LOCAL_MEM_FENCE);
    squares = 0.0;
    for (uint other = 0; other < (item < ITEMS / 16 ? 16 : 0); other++) squares += shares[item * 16 + other];
    if (item < ITEMS / 16) sixteens[item] = squares;
    barrier(CLK_LOCAL_MEM_FENCE);
    squares = 0.0;
    for (uint other = 0; other < ITEMS / 16; other++) squares += sixteens[other];

    // Rows of 16 bits are exact as they are, so they are centred only if that gains more than the rounding loses.
    const float of_sums = (is_probe ? 2.6f : 5.2f) * sum_error(columns) + 0x1p-18f, with_rounding = of_sums + 2.01f * 0x1p-11f;
    const float if_centred = ARE_BYTES ? of_sums : with_rounding, if_not = ROUNDS ? with_rounding : of_sums;
    const bool gains = if_centred * (squares.z + squares.w) < if_not * (squares.x + squares.y);
    const bool is_centred = gains && !SUMS_PRODUCTS && !is_probe;
    const double2 usual = is_centred ? squares.hi : squares.lo;
    const float point_scale = scale_for(SUMS_PRODUCTS ? usual.x : fmax(usual.x, usual.y));
    for (uint column = item; column < shift_count; column += ITEMS) {
        shifts[column] = is_centred && column < columns ? shifts[column] * point_scale : 0.0f;
    }
    if (item != 0) return;
    frame->totals.listed = frame->totals.scored = frame->totals.unsettled = frame->totals.contradicted = 0;
    frame->has_wild_point = frame->has_wild_query = 0;
    frame->point_scale = point_scale;
    frame->query_scale = SUMS_PRODUCTS ? scale_for(usual.y) : point_scale;
    frame->error = is_centred ? if_centred : if_not;
    frame->usual_square = usual.x * point_scale * point_scale;
}
