// How Hopper's kernel records its hits. A warpgroup cannot start its next tile before its slowest warp
// has recorded, so this path is short: all lanes take their next hit together, with no atomic.
//
// A thread holds eight groups of eight sums for each of its queries. The four threads that share a query
// each keep its count of hits, and so know their slots from a vote.

typedef struct {
    SUM bar;
    uint count, segment;
} Tally;

// A bit for each lane of the warp in which this holds.
INLINE uint lanes_with(uint holds) {
    uint voters;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }" : "=r"(voters) : "r"(holds));
    return voters;
}

INLINE SUM one_of_eight(uint nth, const SUM eight[8]) {
    return choose(nth & 4, choose(nth & 2, choose(nth & 1, eight[0], eight[1]), choose(nth & 1, eight[2], eight[3])),
                  choose(nth & 2, choose(nth & 1, eight[4], eight[5]), choose(nth & 1, eight[6], eight[7])));
}

// A bit for each sum that reaches the bar.
INLINE uint reaching_bits(const SUM eight[8], SUM bar) {
    uint bits = 0;
#pragma unroll
    for (uint nth = 0; nth < 8; nth++) bits |= eight[nth] >= bar ? 1u << nth : 0;
    return bits;
}

// Records the sums whose bits are set. Some lane has one.
INLINE void record_eight(const SUM eight[8], uint reaching, Tally *tally, uint first_position, global uint *found, uint room) {
    const uint lane = get_local_id(0) % 32;
    uint voters = lanes_with(reaching);
#pragma unroll 1
    do {
        const uint nth = 31 - clz(reaching | 1), sharers = voters & 15u << (lane & 28);
        const uint slot = tally->count + popcount(sharers & ((1u << lane) - 1));
        const SUM score = one_of_eight(nth, eight);
        if (reaching) write_hit(found, tally->segment, room, slot, score, first_position + POINT_OFFSET(nth));
        tally->count += popcount(sharers);
        reaching &= ~(1u << nth);
        voters = lanes_with(reaching);
    } while (voters);
}

// Samples or records the sums that a thread holds for one query. The whole warp calls it.
INLINE void sift_sums(const SUM *sums, Tally *tally, uint sampling, uint first_position, global uint *found, uint room) {
    SUM bests[8];
#pragma unroll
    for (uint group = 0; group < 8; group++) bests[group] = best_of_eight(sums, group);
    const SUM best = best_sum(sums);
    if (sampling) tally->bar = LARGER(tally->bar, best);
    if (sampling || !in_any_lane(best >= tally->bar)) return;

    uint groups = reaching_bits(bests, tally->bar);
#pragma unroll 1
    do {
        const uint group = 31 - clz(groups | 1);
        SUM chosen[8];
#pragma unroll
        for (uint nth = 0; nth < 8; nth++) {
            SUM of_each[8];
#pragma unroll
            for (uint each = 0; each < 8; each++) of_each[each] = sums[SUM_INDEX(each * 8 + nth)];
            chosen[nth] = one_of_eight(group, of_each);
        }
        const uint reaching = reaching_bits(chosen, tally->bar);
        record_eight(chosen, groups ? reaching : 0, tally, first_position + POINT_OFFSET(group * 8), found, room);
        groups &= ~(1u << group);
    } while (in_any_lane(groups));
    if (tally->count > room) tally->bar = as_bar(INFINITY);
}
