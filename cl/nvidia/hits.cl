// How Hopper's kernel records its hits where stash.cl has no room. A warpgroup cannot start its next tile before
// its slowest warp has recorded, so this path is short: all lanes take their next hit together, with no atomic.
//
// A thread holds eight groups of eight sums for each of its queries. The four threads that share a query
// each keep its count of hits, and so know their slots from a vote.

typedef struct {
    uint count, pocket;
} Tally;

typedef struct {
    Tally tallies[2];
    Pockets pockets;
} Recorder;

INLINE Recorder new_recorder(uint own_query, Pockets pockets) {
    return (Recorder){{{0, pocket_of(own_query)}, {0, pocket_of(own_query + 8)}}, pockets};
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
INLINE void record_eight(const SUM eight[8], uint reaching, Tally *tally, uint first_position, Pockets pockets) {
    const uint lane = get_local_id(0) % 32;
    uint voters = lanes_with(reaching);
#pragma unroll 1
    do {
        const uint nth = 31 - clz(reaching | 1), sharers = voters & 15u << (lane & 28);
        const uint slot = tally->count + popcount(sharers & ((1u << lane) - 1));
        const SUM score = one_of_eight(nth, eight);
        const bool is_lost = reaching && !write_hit(pockets, tally->pocket, slot, score, first_position + POINT_OFFSET(nth));
        if (VISITS && (lanes_with(is_lost) & 15u << (lane & 28))) tally->count = pockets.room;
        tally->count += popcount(sharers);
        reaching &= ~(1u << nth);
        voters = lanes_with(reaching);
    } while (voters);
}

// Records the sums that a thread holds for one query.
INLINE void record_query(const SUM *sums, SUM *bar, Tally *tally, uint first_position, Pockets pockets) {
    SUM bests[8];
#pragma unroll
    for (uint group = 0; group < 8; group++) bests[group] = best_of_eight(sums, group);
    if (!in_any_lane(best_sum(sums) >= *bar)) return;

    uint groups = reaching_bits(bests, *bar);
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
        const uint reaching = reaching_bits(chosen, *bar);
        record_eight(chosen, groups ? reaching : 0, tally, first_position + POINT_OFFSET(group * 8), pockets);
        groups &= ~(1u << group);
    } while (in_any_lane(groups));
    if (tally->count > pockets.room) *bar = as_bar(INFINITY);
}

// Takes a tile's sums. The whole warp calls it.
INLINE void record_tile(Recorder *recorder, const SUM *sums, SUM bars[2], uint first_position) {
#pragma unroll
    for (uint held = 0; held < 2; held++) {
        record_query(sums + held * 2, bars + held, recorder->tallies + held, first_position, recorder->pockets);
    }
}

// Gives the number of hits of both the thread's queries.
INLINE uint2 end_recording(const Recorder *recorder, SUM bars[2]) {
    return (uint2)(recorder->tallies[0].count, recorder->tallies[1].count);
}
