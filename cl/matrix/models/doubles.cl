// A model of nvidia/doubles.cl whose lanes exchange nothing. Each reads the rows of its own four sums.

typedef struct {
    local const STAGED *first;
    uint stride;
} Eight;

INLINE Eight load_eight(local const STAGED *first, uint stride) { return (Eight){first, stride}; }

INLINE double4 add_four_columns(double4 sums, Eight upper, Eight lower, Eight points) {
    const uint lane = get_local_id(0) % 32, query = lane / 4 * upper.stride, point = lane % 4 * 2 * points.stride;
    for (uint column = 0; column < 4; column++) {
        const double2 own = (double2)(upper.first[query + column], lower.first[query + column]);
        const double2 others = (double2)(points.first[point + column], points.first[point + points.stride + column]);
        sums = fma(own.xxyy, others.xyxy, sums);
    }
    return sums;
}
