// The tree as a source of pairs. A party of queries goes down it together. The points near the party are staged in
// local memory, where each work-item measures them all against its own query, in f32.

// Until a party has met so many leaves, its box is taken to be tight.
#define LEAVES_ON_TRUST 128

// A work-group's bins have 32 bits.
#define MOST_POINTS_FOR_WHOLE_BINS (1u << 25)

typedef struct {
    global const Contents *contents;
    global const Extent *extents;
    uint boxed_height;  // higher nodes join clouds, and have no boxes
    bool takes_boxes, is_choosy;
} Outlook;

// Takes so many points at once, all of which are within the radius of every member, if the consumer can.
INLINE bool take_box(local Tile *tile, local const Party *party, const Walk *walk, const Taker *taker, const Outlook *outlook,
                     uint node, uint start, uint size, float3 sums, uint staged) {
    if (taker->consumer == COUNTS) {
        (void)group_add(&tile->whole_total, size);
        return true;
    }
    if (taker->consumer == BINS) {
        const float doubt = party->most.doubt;
        uint bin;
        if (!are_in_one_bin(taker, length_below(sums.x, doubt), length_beyond(sums.y, doubt), &bin)) return false;
        (void)group_add(taker->shared->bins + bin, size * party->count);
        return true;
    }
    // Points that are all within the radius of each other are one cluster, so one of them stands for all.
    const uint row = outlook->contents[node].lowest_row;
    if (!(sums.z <= party->least.sure) || !passes_mask(taker->search, row)) return false;
    float corner[DIMENSIONS];
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) corner[axis] = walk->boxes[sides_at(node, axis)].x;
    stage(tile, taker, corner, start, row, group_add(&tile->staged_total, 1) - staged);
    return true;
}

// Looks at the nodes some levels below `parent`, and adds those that are worth a visit to their rings.
INLINE void look_below(local Tile *tile, local const Party *party, const Walk *walk, const Taker *taker, const Outlook *outlook,
                       uint parent, uint staged) {
    const uint levels = (height_of(walk, parent) - 1) % FAN_LEVELS + 1, height = height_of(walk, parent) - levels;
    for (uint at = get_local_id(0); at < 1u << levels; at += get_local_size(0)) {
        const uint node = (parent << levels) + at, leaf = (node << height) - (1u << walk->depth);
        const uint start = leaf * LEAF, last = min(start + (((uint)LEAF << height) - 1), party->most.end - 1);
        if (start >= party->most.end || last < party->least.start) continue;
        if (height <= outlook->boxed_height) {
            const float3 sums = sums_to_node(tile, walk, node);
            if (!(sums.x < party->most.limit) || !is_open_to_party(party, taker->search, outlook->extents, node)) continue;
            const bool is_whole = outlook->takes_boxes && sums.y <= party->least.sure && start >= party->most.start &&
                                  (ulong)start + ((ulong)LEAF << height) <= party->least.end;
            if (is_whole && take_box(tile, party, walk, taker, outlook, node, start, last - start + 1, sums, staged)) continue;
            if (outlook->is_choosy && !is_near_a_member(tile, walk, node, start, last)) continue;
        }
        if (height == 0) {
            tile->leaves[group_add(&tile->leaf_total, 1) % (2 * FAN)] = leaf;
        } else {
            tile->found[group_add(&tile->found_total, 1) % FAN] = node;
        }
    }
}

// Bit i of the first says whether staged point `base` + i is near, and of the second whether it is surely within.
INLINE uint2 sift_staged(local const Tile *tile, const Walk *walk, const Member *own, uint base, uint staged) {
    const uint count = min(staged - base, 32u);
    uint2 bits = 0;
    for (uint eight = 0; eight < count; eight += 8) {
        uint2 of_eight = 0;
#pragma unroll
        for (uint each = 0; each < 8; each++) {
            const float sum = sum_to_staged(tile, walk, base + eight + each);
            if (sum < own->limit) of_eight.x |= 1u << each;
            if (sum <= own->sure) of_eight.y |= 1u << each;
        }
        bits |= of_eight << eight;
    }
    return bits & (UINT_MAX >> (32 - count));
}

// The slots are positions `first_position` on of `entries`, or if the queries `are_own` of the tree's points. A party
// has so many `members`. One whose walk passes `most_steps` is cut.
kernel void walk_within(global const POINT *points, global const ELEMENT *queries, global const ulong *frame,
                        global const ulong2 *entries, global const float *coordinates, global const uint *rows,
                        global const float2 *boxes, global const Contents *contents, global const Extent *extents,
                        uint are_own, uint first_position, uint depth, uint boxed_height, uint members, uint most_steps,
                        CONSUMER_PARAMETERS) {
    local Tile tile;
    local Shared shared;
    const uint item = get_local_id(0), items = get_local_size(0);
    const uint nth = get_group_id(0) * members + item;
    const bool has_slot = item < members && nth < end - first;
    const uint slot = has_slot ? first + nth : first, position = first_position + slot;
    const uint query = are_own ? rows[position] : (uint)entries[position].y;
#if FP64
    Taker taker = taker_for(&shared, query, DIMENSIONS, frame_scale(frame, true), CONSUMER_ARGUMENTS);
    const Originals originals = originals_for(search, points, queries, query, frame, taker.radius);
#else
    Taker taker = taker_for(&shared, query, DIMENSIONS, 1.0f, CONSUMER_ARGUMENTS);
#endif
    const Walk walk = walk_for(search, &taker.rule, queries, frame, coordinates, boxes, depth);
    const List own_list = list_for(slot, CONSUMER_ARGUMENTS);
    const uint enough = taker.job->enough;

    // Where the points unite among themselves, each meets only those after it on the curve.
    const bool meets_once = are_own && taker.job->is_mutual && taker.consumer == UNIONS;
    const uint labels_at = scanned_labels(search)->queries_at;
    Member own = {-1.0f, -1.0f, walk.slack < 0x1p15f ? walk.slack : INFINITY, meets_once ? position + 1 : taker.rule.start,
                  taker.rule.end, labels_at ? table(search, labels_at)[query] : 0};
#ifdef WRAPS
#pragma unroll
    for (uint axis = 0; axis < DIMENSIONS; axis++) own.doubt += doubt_of_length(walk.lengths[axis]);
#endif
    if (has_slot && own.start < own.end && taker.reach.outer >= 0.0f && (!lists || own_list.room > 0)) {
        own.limit = sum_beyond(taker.reach.outer, walk.slack);
        own.sure = sum_within(taker.reach.inner, own.doubt);
    }

    // With no filter, counting need not look at rows. It counts the query's own point too, which is taken off again.
    const bool is_unfiltered = !taker.is_filtered && !taker.job->takes_later;
    const bool is_blind = taker.consumer == COUNTS && is_unfiltered;
    const uint counts_self = is_blind && own.sure >= 0.0f && is_in_cloud(&taker.rule, taker.rule.self);
    if (counts_self) taker.rule.self = NO_ROW;

    form_party(&tile, &walk, own, members);
    local const Party *party = &tile.party;
    const bool has_one_cloud = party->least.start == party->most.start && party->most.end == party->least.end;
    const bool bins_boxes = is_unfiltered && !search->skips_self && party->most.end <= MOST_POINTS_FOR_WHOLE_BINS;
    Outlook outlook = {contents, extents, boxed_height,
                       is_blind || (taker.consumer == BINS && bins_boxes) || (meets_once && !labels_at), false};
    const uint first_node = (1u << depth) + party->least.start / LEAF, last_node = (1u << depth) + (party->most.end - 1) / LEAF;
    const uint top_height = party->count ? 32 - clz(first_node ^ last_node) : 0;
    uint stacked = top_height > 0, head = 0, tail = party->count && !stacked;
    uint pushed = 0, staged_before = 0, whole = 0, done = 0, steps = 0, listed = 0;
    const bool lists_plainly = taker.consumer == LISTS && !taker.is_filtered && has_one_cloud;
    if (item == 0) {
        tile.stack[0] = first_node >> top_height;
        tile.leaves[0] = party->least.start / LEAF;
        tile.leaf_total = tail;
        tile.staged_total = tile.found_total = tile.whole_total = tile.done_total = 0;
    }
    MEET(CLK_LOCAL_MEM_FENCE);

    while ((stacked > 0 || head != tail) && done < party->count && steps <= most_steps) {
        const uint leaves = tail - head >= LEAVES_AT_ONCE || stacked == 0 ? min(tail - head, (uint)LEAVES_AT_ONCE) : 0;
        stage_leaves(&tile, &walk, &taker, rows, head, leaves, staged_before);
        if (leaves == 0) look_below(&tile, party, &walk, &taker, &outlook, tile.stack[--stacked], staged_before);
        MEET(CLK_LOCAL_MEM_FENCE);

        const uint found = tile.found_total - pushed, staged = tile.staged_total - staged_before;
        for (uint at = item; at < found; at += items) tile.stack[stacked + found - 1 - at] = tile.found[(pushed + at) % FAN];
        if (own.limit >= 0.0f) taker.taken += tile.whole_total - whole;
        whole = tile.whole_total;
        tail = tile.leaf_total;

        for (uint base = 0; base < staged; base += 32) {
            const uint2 bits = sift_staged(&tile, &walk, &own, base, staged);
            uint left = bits.x;
            if (is_blind && has_one_cloud) {
                taker.taken += popcount(bits.y);
                left &= ~bits.y;
            }
            if (lists_plainly) {
                for (uint sure = bits.y; sure; sure &= sure - 1) {
                    const uint row = tile.rows[base + lowest_bit(sure)];
                    if ((row >= taker.least_row) & (row != taker.rule.self)) put_row(&own_list, listed++, row);
                }
                left &= ~bits.y;
            }
            for (; left; left &= left - 1) {
                const uint at = base + lowest_bit(left), row = tile.rows[at];
                if (!has_one_cloud && (tile.positions[at] < own.start || tile.positions[at] >= own.end)) continue;
                if (!wants(&taker, row)) continue;
                bool is_sure = bits.y & left & -left, is_listed = true;
                // Without fp64, both passes must list the same pairs, however the clusters have grown.
                if (taker.consumer == UNIONS && (FP64 || is_sure) && tile.roots[at] == taker.root) continue;
                uint bin = 0;
                if (taker.consumer == BINS && is_sure) {
                    const float sum = sum_to_staged(&tile, &walk, at);
                    is_sure = are_in_one_bin(&taker, length_below(sum, walk.slack), length_beyond(sum, own.doubt), &bin);
                }
                if (is_sure) is_listed = take(&taker, row, bin);
#if FP64
                if (!is_sure) {
                    const float sum = sum_to_staged(&tile, &walk, at);
                    const double distance = distance_to(&originals, row);
                    check_bounds(&taker, distance, length_below(sum, walk.slack),
                                 sum < sum_of(0x1p38f) ? length_beyond(sum, own.doubt) : INFINITY);
                    is_listed = take_measured(&taker, row, distance);
                }
#endif
                if (is_listed) put_row(&own_list, listed++, row);
            }
            // Left alone, a GPU's work-items would each go on to sift by themselves.
            MEET(CLK_LOCAL_MEM_FENCE);
        }
        if (own.limit >= 0.0f && taker.taken > enough) {
            own.limit = own.sure = tile.members[item].limit = -1.0f;
            listed = 0;
            (void)group_add(&tile.done_total, 1);
        }
        MEET(CLK_LOCAL_MEM_FENCE);

        done = tile.done_total;
        stacked += found;
        pushed += found;
        staged_before += staged;
        head += leaves;
        steps += leaves ? leaves : 2;
        outlook.is_choosy = steps > LEAVES_ON_TRUST && members > 1;
    }
    if (lists) return;

    const bool is_cut = (stacked > 0 || head != tail) && done < party->count;
    taker.taken = sub_sat(taker.taken, counts_self) + (is_cut && taker.consumer == LISTS ? listed : 0);
    volatile global Takings *takings = takings_in(job_space, job_at);
    if (has_slot) fill_slot(slots, slot, query, taker.taken, listed, is_cut);
    if (item == 0) atomic_add(takings->met + get_group_id(0) % COUNTERS, steps);
    hand_in(&taker, takings, is_cut);
}
