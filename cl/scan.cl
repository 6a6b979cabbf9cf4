// The contract of every strategy's `distance_scores` kernel.
//
// Work-group (b, s) scores block b of the queries against slice s of the first `tiles` tiles of
// that block's points. It does one of two things with the scores:
//
//   sampling   For each query, each of LANES lanes sees its own share of the slice, and writes its
//              best score, negated:         found[query][slice][lane]
//   scanning   Each pair that reaches the query's cutoff is a hit, (score, position), and goes into
//              the pocket of that slice:   found[query][slice][0 .. pocket_room]
//              A count over the room says that hits were lost:   counts[query][slice]
//
// Pockets need no global atomics, and fill evenly because the points are in scattered order.
//
// If `tiles` is LISTED, a block's first tile is instead where the buffer of blocks has (first tile, end) for each of its slices.
//
// With VISITS, the rows of a block are not queries but their visits to a cell, and there is one slice. Their pockets are
// small, and the hits that do not fit go on to the pocket that `visitors` names, in `overflow`, whose count they raise.
//
// Parameters
//   LANES
//   VISITS                      1 or 0
//   COUNTS_BITS                 if defined, the product of two words of int8 is the count of the bits that they share
//   SAME_LABEL or OTHER_LABELS  if defined, other pairs count as having the lowest score
//   one of bound.cl's SCORE_ names, where the kernel can score in several ways

#define DISTANCE_PARAMETERS(packed_type, bias_type)                                           \
    global const packed_type *restrict points, global const bias_type *restrict biases,       \
        global const packed_type *restrict queries, global const float *restrict cutoffs,     \
        global const uint *restrict point_labels, global const uint *restrict query_labels,   \
        global uint *restrict found, global uint *restrict counts, global const uint4 *blocks, \
        global const uint *restrict visitors, global uint2 *restrict overflow,                \
        global uint *restrict overflow_counts, uint overflow_room,                            \
        uint block_size, uint query_count, uint tiles, uint units, uint pocket_room, uint sampling

#if defined(SCORE_SQUARES)
#define ACCUMULATE(sums, query, points) ((sums) - ((points) - (query)) * ((points) - (query)))
#elif defined(SCORE_SUMS)
#define ACCUMULATE(sums, query, points) ((sums) - fabs((points) - (query)))
#elif defined(SCORE_MAXIMA)
#define ACCUMULATE(sums, query, points) fmin(sums, -fabs((points) - (query)))
#elif defined(SCORE_DOTS) || defined(SCORE_COUNTS)
#define ACCUMULATE(sums, query, points) ((query) * (points) + (sums))
#endif

// A sum starts at its point's bias. With SCORE_SHARES it starts at zero, and the bias is then its weight, unless that is negative.
#ifdef SCORE_SHARES
#define FIRST_SUM(bias) 0
#define WEIGHED(sum, bias) ((sum) * max(bias, 0) + min(bias, 0))
#else
#define FIRST_SUM(bias) (bias)
#endif

#if defined(SAME_LABEL)
#define LABELS_ALLOW(points, query) ((points) == (query))
#elif defined(OTHER_LABELS)
#define LABELS_ALLOW(points, query) ((points) != (query))
#endif

// The queries of this work-group, and its tiles. A listed slice may have none.
typedef struct {
    uint first_query, query_end, first_tile, tile_end;
} Share;

INLINE Share own_share(global const uint4 *blocks, uint block_size, uint query_count, uint tiles) {
    const uint4 block = block_at(blocks, block_size, query_count, get_group_id(0));
    const ulong own_tiles = min(tiles, block.w), slice = get_group_id(1), slices = get_num_groups(1);
    global const uint *listed = (global const uint *)blocks + 2 * (block.z + get_group_id(1));
    const Share share = {block.x, block.x + block.y, tiles == LISTED ? listed[0] : block.z + (uint)(own_tiles * slice / slices),
                         tiles == LISTED ? listed[1] : block.z + (uint)(own_tiles * (slice + 1) / slices)};
    return share;
}

typedef struct {
    global uint2 *found, *overflow;
    global const uint *visitors;
    global uint *overflow_counts;
    uint own_room, overflow_room;
    uint room;  // more hits than this are of no use
} Pockets;

// Those of a kernel's own parameters.
#define POCKETS \
    ((Pockets){(global uint2 *)found, overflow, visitors, overflow_counts, pocket_room, overflow_room, VISITS ? overflow_room : pocket_room})

// The planner keeps the scratch of a chunk within 32-bit indices.
INLINE uint pocket_of(uint query) { return query * (uint)get_num_groups(1) + (uint)get_group_id(1); }

// Returns false if the query has no more room, after which further hits are of no use.
INLINE bool write_hit(Pockets to, uint pocket, uint slot, float score, uint position) {
    global uint2 *pockets = to.found;
    uint room = to.own_room;
    if (VISITS && slot >= room) {
        pockets = to.overflow, room = to.overflow_room, pocket = to.visitors[pocket];
        slot = atomic_inc(to.overflow_counts + pocket);
    }
    if (slot < room) pockets[pocket * room + slot] = (uint2)(as_uint(score), position);
    return slot < room;
}

INLINE void write_sample(global uint *found, uint query, uint lane, float best) {
    found[pocket_of(query) * LANES + lane] = as_uint(-best);
}

// One register per query serves as the best score so far when sampling, and as the cutoff when
// scanning. Rows that only pad a block never have a hit.
INLINE float initial_bar(global const float *cutoffs, uint query, uint query_end, uint sampling) {
    if (query >= query_end) return INFINITY;
    return sampling ? -INFINITY : cutoffs[query];
}

// Integer scores of real points stay within 2^29 + 2^28 of zero, and those of padding far below.
INLINE int integer_cutoff(float cutoff) { return (int)floor(fmin(fmax(cutoff, -0x1p29f), 0x1p30f)); }

// Ends a scan whose work-group counted the hits of its queries in local memory.
INLINE void publish_counts(global uint *counts, local uint *tallies, Share share) {
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint row = get_local_id(0); row < share.query_end - share.first_query; row += get_local_size(0)) {
        counts[pocket_of(share.first_query + row)] = tallies[row];
    }
}
