// Turns the sums of a matrix instruction into hits. Each function takes the sums that a work-item
// holds for one query: the `nth` is at SUM_INDEX(nth), and belongs to the point at POINT_OFFSET(nth).
//
// Parameters
//   SUMS_PER_QUERY  that a work-item holds; a multiple of 8

#define NTH_OF_EIGHT(nth) sums[SUM_INDEX(eight * 8 + (nth))]

INLINE SUM best_of_eight(const SUM *sums, uint eight) {
    // Some cards take the largest of three in one instruction.
    const SUM first = LARGER(LARGER(NTH_OF_EIGHT(0), NTH_OF_EIGHT(1)), NTH_OF_EIGHT(2));
    const SUM second = LARGER(LARGER(NTH_OF_EIGHT(3), NTH_OF_EIGHT(4)), NTH_OF_EIGHT(5));
    return LARGER(LARGER(first, second), LARGER(NTH_OF_EIGHT(6), NTH_OF_EIGHT(7)));
}

INLINE SUM best_sum(const SUM *sums) {
    SUM best = best_of_eight(sums, 0);
#pragma unroll
    for (uint eight = 1; eight < SUMS_PER_QUERY / 8; eight++) best = LARGER(best, best_of_eight(sums, eight));
    return best;
}

// Records the sums that reach the bar, and returns the new bar. Nearly all miss, so they are
// dismissed eight at a time. The whole sub-group calls it and votes on each branch, since NVIDIA's
// threads that part around an atomic do not meet again, and run one by one.
INLINE SUM record_hits(const SUM *sums, SUM bar, uint first_position, Pockets pockets, uint pocket, local uint *tally) {
#pragma unroll
    for (uint eight = 0; eight < SUMS_PER_QUERY / 8; eight++) {
        if (SUMS_PER_QUERY > 8 && !in_any_lane(best_of_eight(sums, eight) >= bar)) continue;
        uint reaching = 0;
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) reaching |= NTH_OF_EIGHT(nth) >= bar ? 1u << nth : 0;
        // A loop keeps this rare path small enough for the instruction cache.
#pragma unroll 1
        do {
            const uint nth = 31 - clz(reaching | 1);
            const SUM early = choose(nth & 2, choose(nth & 1, NTH_OF_EIGHT(0), NTH_OF_EIGHT(1)),
                                     choose(nth & 1, NTH_OF_EIGHT(2), NTH_OF_EIGHT(3)));
            const SUM late = choose(nth & 2, choose(nth & 1, NTH_OF_EIGHT(4), NTH_OF_EIGHT(5)),
                                    choose(nth & 1, NTH_OF_EIGHT(6), NTH_OF_EIGHT(7)));
            const uint position = first_position + POINT_OFFSET(eight * 8) + POINT_OFFSET(nth);
            const SUM score = choose(nth & 4, early, late);
            if (reaching && !write_hit(pockets, pocket, atomic_inc(tally), score, position)) {
                bar = as_bar(INFINITY);
            }
            reaching &= ~(1u << nth);
        } while (in_any_lane(reaching));
    }
    return bar;
}
