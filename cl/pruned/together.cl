// The walk for a large k, for few queries, and for a second try. A work-group takes one query.
//
// It goes down the tree several levels at a time, with a stack that has the nearest node on top, and
// gathers every point whose sum is within a limit. Whenever the shortlist has grown enough, it is
// narrowed, which lowers the limit. Where ties defeat that, it is ranked from then on, and boxes of
// duplicates that the k-th match outranks are skipped too.
//
// Parameters
//   FAN_LEVELS      the levels that one step goes down
//   LEAVES_AT_ONCE  the most leaves that one step gathers from

#define FAN (1 << FAN_LEVELS)
#define MOST_DEPTH 28
#define STACK_ROOM ((MOST_DEPTH / FAN_LEVELS + 1) * FAN)

// A visit has the sum to a box in its high half and the node in its low half, so that visits order
// as integers, the nearest first. One that has been called off has a sum that is NaN.
INLINE long visit_to(uint node, float sum) { return as_long((ulong)as_uint(sum) << 32 | node); }
INLINE uint node_of(long visit) { return (uint)visit; }
INLINE float sum_to(long visit) { return as_float((uint)(as_ulong(visit) >> 32)); }

// Enters the points of so many leaves that are within the limit.
INLINE void gather(const Shortlist *list, const Walk *walk, global const Search *search, const Rule *rule,
                   global const uint *rows, local const long *visits, uint leaves, float limit) {
    const bool is_filtered = has_filters(search);
    for (uint at = get_local_id(0); at < leaves * LEAF; at += get_local_size(0)) {
        const uint leaf = node_of(visits[at / LEAF]) - (1u << walk->depth), position = leaf * LEAF + at % LEAF;
        const uint row = rows[position];
        const float sum = sum_to_point(walk, leaf, at % LEAF);
        const bool is_wanted = (sum <= limit) & is_in_cloud(rule, position) & (row != rule->self);
        if (is_wanted && (!is_filtered || admits(search, rule, row))) enter(list, sum, row);
    }
}

// The nodes that a step has found worth a visit, in a ring that is never reset.
typedef struct {
    long visits[FAN];
    uint total;
} Found;

// Looks at the nodes some levels below `parent`. The one above the home leaf is to come first.
INLINE void look_below(local Found *found, const Walk *walk, const Bar *bar, uint parent, uint home, float limit) {
    const uint height = height_of(walk, parent), levels = (height - 1) % FAN_LEVELS + 1;
    const uint above_home = ((1u << walk->depth) + home) >> (height - levels);
    for (uint at = get_local_id(0); at < 1u << levels; at += get_local_size(0)) {
        const uint node = (parent << levels) + at;
        const float sum = sum_to_box(walk, node);
        if (!(sum <= limit) || !is_open_to(walk, node) || is_outranked(bar, node, sum)) continue;
        found->visits[group_add(&found->total, 1) % FAN] = visit_to(node, node == above_home ? -1.0f : sum);
    }
}

// Writes so many visits of the ring, from `first` on, with the nearest last.
INLINE void push_in_order(local long *top, local const Found *found, uint first, uint count) {
    for (uint at = get_local_id(0); at < count; at += get_local_size(0)) {
        const long own = found->visits[(first + at) % FAN];
        uint farther = 0;
        for (uint other = 0; other < count; other++) farther += found->visits[(first + other) % FAN] > own;
        top[farther] = own;
    }
}

// The queries are positions `first` on of `retries` if they `are_retried`, and otherwise as in
// alone.cl. Each keeps `kept` points, which with fp64 is k, and has `room` entries: in local memory,
// or else in `key_space` and `row_space`. A query whose narrowing went too far for a proof is added
// to `retries`, and one whose walk passes `most_steps` to `cut`.
kernel void walk_together(global const POINT *points, global const ELEMENT *queries, global const ulong *frame,
                          global const ulong2 *entries, global const Search *search, global const float *coordinates,
                          global const uint *rows, global const ulong *leaf_keys, global const float2 *boxes,
                          global const Contents *contents, global uint *indices, global ulong *distances,
                          global uint2 *lists, global ulong *key_space, global uint *row_space, global uint *cut,
                          global Start *retries, global uint *tally_space, uint tallies_at, uint are_own,
                          uint are_retried, uint first, uint depth, uint kept, uint room, uint most_steps,
                          ulong radius) {
    local long stack[STACK_ROOM];
    local Found found;
    local Counters counters;
    local uint is_broken;
    const uint item = get_local_id(0), items = get_local_size(0), number = get_group_id(0), slot = first + number;
#if LOCAL_ROOM
    local ulong listed_keys[LOCAL_ROOM];
    local uint listed_rows[LOCAL_ROOM];
    Shortlist list = {listed_keys, listed_rows, &counters, room, 0, 0};
#else
    Shortlist list = {key_space + (ulong)number * room, row_space + (ulong)number * room, &counters, room, 0, 0};
#endif

    const uint query = are_retried ? retries[slot].query : are_own ? rows[slot] : (uint)entries[slot].y;
    volatile global Tallies *tallies = (volatile global Tallies *)(tally_space + tallies_at);
    const Rule rule = rule_for(search, query);
    Walk walk = walk_for(search, &rule, queries, frame, coordinates, boxes, depth);
    find_extents(&walk, search, query, tallies_at);
    const uint home = are_retried ? retries[slot].home
                      : are_own   ? slot / LEAF
                                  : home_of(&rule, leaf_keys, entries[slot].x);
    float reach = are_retried ? retries[slot].reach : INFINITY;
#if FP64
    Bar bar = {0, NO_ROW, contents, originals_for(search, points, queries, query, frame, radius)};
    reach = fmin(reach, reach_of(&bar.originals, bar.originals.radius));
#else
    Bar bar = {0, NO_ROW, contents};
#endif
    float limit = sum_beyond(reach, walk.slack);
    if (item == 0) {
        stack[0] = visit_to(walk.first_node >> height_of_cloud(&walk), 0.0f);
        found.total = counters.entered = counters.largest = is_broken = 0;
    }
    meet();

    // A step that starts with fewer entries than this cannot overflow.
    const uint crowded = min(kept + max(kept / 2, 32u), room - LEAVES_AT_ONCE * LEAF);
    uint stacked = rule.start < rule.end, pushed = 0, visited = 0, scored = 0, steps = 0;
    bool narrows = !are_retried, is_over = false;
    while (!is_over) {
        while (stacked > 0 && !(sum_to(stack[stacked - 1]) <= limit)) stacked--;
        is_over = stacked == 0 || steps > most_steps;
        uint leaves = 0;
        for (; leaves < min(stacked, (uint)LEAVES_AT_ONCE); leaves++) {
            const long visit = stack[stacked - 1 - leaves];
            if (node_of(visit) < 1u << depth || !(sum_to(visit) <= limit)) break;
        }
        stacked -= leaves;
        gather(&list, &walk, search, &rule, rows, stack + stacked, leaves, limit);
        if (leaves == 0 && !is_over) look_below(&found, &walk, &bar, node_of(stack[--stacked]), home, limit);
        meet();
        recount(&list);
        const uint added = min(found.total - pushed, (uint)FAN);
        push_in_order(stack + stacked, &found, pushed, added);
        meet();
        stacked += added;
        pushed += added;
        visited += leaves;
        steps += is_over ? 0 : leaves ? 3 * leaves : FAN_LEVELS;

        bool must_shrink = list.count >= crowded;
        if (narrows && (must_shrink || (is_over && list.count > kept + 4))) {
            const float length = length_of(sum_above_kth(&list, kept)) * (ROUND_UP * ROUND_UP) + walk.slack;
            limit = fmin(limit, sum_beyond(length, walk.slack));
            narrow(&list, limit);
            must_shrink = list.count > (kept + 3 * crowded) / 4;
        }
        if (must_shrink || is_over) {
            narrows = false;
#if FP64
            scored += list.count - list.ranked;
            measure_new(&list, &bar.originals, walk.slack, tallies);
#endif
            rank_shortlist(&list, kept);
            if (list.count == kept && list.rows[kept - 1] != NO_ROW) {
                bar.key = list.keys[kept - 1];
                bar.row = list.rows[kept - 1];
#if FP64
                reach = reach_of(&bar.originals, as_double(bar.key));
                limit = fmin(limit, sum_beyond(reach, walk.slack));
#else
                limit = as_float((uint)bar.key);
#endif
            }
            for (uint at = item; at < stacked; at += items) {
                const long visit = stack[at];
                const float sum = sum_to(visit);
                if (sum <= limit && is_outranked(&bar, node_of(visit), sum)) stack[at] = visit_to(0, NAN);
            }
            meet();
        }
    }

    const float covered = length_below(limit, walk.slack);
#if FP64
    for (uint rank = item; rank < kept; rank += items) {
        distances[(ulong)query * kept + rank] = rank < list.count ? list.keys[rank] : as_ulong((double)INFINITY);
        indices[(ulong)query * kept + rank] = rank < list.count ? list.rows[rank] : NO_ROW;
    }
    if (item != 0) return;
    atomic_add(tallies->scored + number % TALLIES, scored);
    if (steps > most_steps || (reach > covered && are_retried)) {
        cut[atomic_inc(&tallies->cut)] = query;
    } else if (reach > covered) {
        const Start again = {query, home, reach};
        retries[atomic_inc(&tallies->retried)] = again;
    }
#else
    global uint2 *written = list_at(lists, number, kept);
    for (uint rank = item; rank < kept; rank += items) {
        const float lower = rank < list.count ? length_below(sum_at(&list, rank), walk.slack) : INFINITY;
        written[LIST_HEADER + rank] = (uint2)(as_uint(lower), rank < list.count ? list.rows[rank] : NO_ROW);
    }
    if (loops_were_cut(visited)) atomic_inc(&is_broken);
    meet();
    if (item != 0) return;
    write_header(written, query, home, steps > most_steps || is_broken ? NAN : covered);
#endif
    atomic_add(tallies->leaves + number % TALLIES, visited);
}
