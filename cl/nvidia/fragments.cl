// How all of NVIDIA's tensor cores lay out their operands and their sums. matrix/tensor.cl says
// what the names mean.
//
// A unit is 16 bytes, so eight rows of a unit are 128 contiguous bytes: the matrix that both
// `ldmatrix` and `wgmma` read. For each 16 queries by 8 points, a thread holds four sums:
//
//                           points 2 * (lane % 4), +1
//     query lane / 4        sums[0]  sums[1]
//     query lane / 4 + 8    sums[2]  sums[3]

#define QUERIES_HELD 2
#define FIRST_QUERY(lane) ((lane) / 4)
#define FIRST_POINT(lane) ((lane) % 4 * 2)
#define SHARER(lane) ((lane) % 4)
#define SUM_INDEX(nth) ((nth) / 2 * 4 + (nth) % 2)
#define POINT_OFFSET(nth) ((nth) / 2 * 8 + (nth) % 2)

typedef uint4 Queries;
typedef uint4 Points;
typedef SUM8 Sums;

// A word of the first unit of both queries, and then one of the second.
INLINE Queries load_queries(local const uint4 *band, uint rows, uint lane) {
    return load_matrices(band + lane / 16 * rows + lane % 16);
}

// A word of both units of a point, and then the same of a point among the next eight.
INLINE Points load_points(local const uint4 *strip, uint rows, uint lane) {
    return load_matrices(strip + lane / 8 % 2 * rows + lane / 16 * 8 + lane % 8);
}

#ifdef LABELS_ALLOW
// Takes the sums of both the queries that share them.
INLINE void apply_labels(SUM *sums, global const uint *point_labels, uint upper_label, uint lower_label) {
#pragma unroll
    for (uint pair = 0; pair < SUMS_PER_QUERY / 2; pair++) {
        const uint2 labels = *(global const uint2 *)(point_labels + pair * 8);
        SUM *own = sums + pair * 4;
        own[0] = LABELS_ALLOW(labels.x, upper_label) ? own[0] : LOWEST_SUM;
        own[1] = LABELS_ALLOW(labels.y, upper_label) ? own[1] : LOWEST_SUM;
        own[2] = LABELS_ALLOW(labels.x, lower_label) ? own[2] : LOWEST_SUM;
        own[3] = LABELS_ALLOW(labels.y, lower_label) ? own[3] : LOWEST_SUM;
    }
}
#endif
