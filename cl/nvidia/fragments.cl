// What the tensor-core strategies share: how their sums are laid out, and how they become hits.
//
// A unit is 16 bytes, so eight rows of a unit are 128 contiguous bytes: the matrix that both
// `ldmatrix` and `wgmma` read. For each 16 queries by 8 points, a thread holds four sums:
//
//                           points 2 * (lane % 4), +1
//     query lane / 4        sums[0]  sums[1]
//     query lane / 4 + 8    sums[2]  sums[3]
//
// Parameters
//   SUMS_PER_QUERY  that a thread holds
//   INTEGER_SUMS    1 for int8 products, 0 for f16

#if INTEGER_SUMS
#define SUM int
#define SUM_REGISTER "r"
#define LOWEST_SUM INT_MIN
#define LARGER max
INLINE int as_bar(float score) { return integer_cutoff(score); }
#else
#define SUM float
#define SUM_REGISTER "f"
#define LOWEST_SUM (-INFINITY)
#define LARGER fmax
INLINE float as_bar(float score) { return score; }
#endif
#define SUM2 PASTE(SUM, 2)

INLINE uint shared_address(local const void *pointer) { return (uint)(size_t)pointer; }

INLINE void converge_warp(void) { __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

INLINE bool in_any_lane(uint holds) {
    uint vote;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.any.pred p, p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
                     : "=r"(vote)
                     : "r"(holds));
    return vote;
}

// The compiler would turn plain selects among the sums into indexing, and keep them all in memory.
INLINE SUM choose(uint wants_second, SUM first, SUM second) {
    SUM chosen;
    __asm__("{ .reg .pred p; setp.ne.u32 p, %1, 0; selp.b32 %0, %3, %2, p; }"
            : "=" SUM_REGISTER(chosen)
            : "r"(wants_second), SUM_REGISTER(first), SUM_REGISTER(second));
    return chosen;
}

// Of the sums of one query, the `nth` is at this index, and belongs to the point at this offset.
#define SUM_INDEX(nth) ((nth) / 2 * 4 + (nth) % 2)
#define POINT_OFFSET(nth) ((nth) / 2 * 8 + (nth) % 2)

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

// Takes the sums that a thread holds for one query, and returns the new bar. Nearly all sums miss,
// so they are dismissed all at once, or else eight at a time. The whole warp calls it and votes on
// each branch, since threads that part around an atomic do not meet again, and run one by one.
INLINE SUM sift(const SUM *sums, SUM bar, uint sampling, uint first_position, global uint *found,
                uint segment, uint segment_room, local uint *tally) {
    SUM bests[SUMS_PER_QUERY / 8];
    SUM best = LOWEST_SUM;
#pragma unroll
    for (uint eight = 0; eight < SUMS_PER_QUERY / 8; eight++) {
        const SUM *own = sums + eight * 16;
        bests[eight] = LARGER(LARGER(LARGER(LARGER(own[0], own[1]), own[4]), LARGER(LARGER(own[5], own[8]), own[9])),
                              LARGER(own[12], own[13]));
        best = LARGER(best, bests[eight]);
    }
    if (sampling) return LARGER(best, bar);
    if (!in_any_lane(best >= bar)) return bar;

#pragma unroll
    for (uint eight = 0; eight < SUMS_PER_QUERY / 8; eight++) {
        if (!in_any_lane(bests[eight] >= bar)) continue;
        const SUM *own = sums + eight * 16;
        uint reaching = 0;
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) reaching |= own[SUM_INDEX(nth)] >= bar ? 1u << nth : 0;
        // A loop keeps this rare path small enough for the instruction cache.
#pragma unroll 1
        do {
            const uint nth = 31 - clz(reaching | 1);
            const SUM early = choose(nth & 2, choose(nth & 1, own[0], own[1]), choose(nth & 1, own[4], own[5]));
            const SUM late = choose(nth & 2, choose(nth & 1, own[8], own[9]), choose(nth & 1, own[12], own[13]));
            const uint position = first_position + eight * 32 + POINT_OFFSET(nth);
            const SUM score = choose(nth & 4, early, late);
            if (reaching && !write_hit(found, segment, segment_room, atomic_inc(tally), score, position)) {
                bar = as_bar(INFINITY);
            }
            reaching &= ~(1u << nth);
        } while (in_any_lane(reaching));
    }
    return bar;
}
