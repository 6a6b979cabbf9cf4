// The walk for many queries and a small k. Each work-item takes one query, starts at its home leaf,
// and skips every box whose sum is not below the worst that it keeps. It keeps a few more than k, and
// the answer stands if their sums reach clearly past the k-th distance. If not, the query ends among
// ties, and a second walk measures them.
//
// Parameters
//   QUEUED  the leaves that a work-item finds before it looks into them

// Which points a query may be paired with.
typedef struct {
    global const Search *search;
    global const uint *rows;
    Rule rule;
    bool is_filtered;
} Pairing;

INLINE bool is_allowed(const Pairing *pairing, uint position, uint row) {
    if (!is_in_cloud(&pairing->rule, position) | (row == pairing->rule.self)) return false;
    return !pairing->is_filtered || admits(pairing->search, &pairing->rule, row);
}

// Looks into one or two leaves of the queue.
INLINE void keep_from_leaves(Best *best, const Walk *walk, const Pairing *pairing, local const uint *queue, uint count) {
    uint near = 0;
#pragma unroll 1
    for (uint at = 0; at < count; at++) near |= near_points(walk, queue[at * ITEMS], limit_of(best)) << at * LEAF;
    for (; near; near &= near - 1) {
        const uint bit = lowest_bit(near), leaf = queue[bit / LEAF * ITEMS], within = bit % LEAF;
        const uint position = leaf * LEAF + within, row = pairing->rows[position];
        const float sum = sum_to_point(walk, leaf, within);
        if ((sum < limit_of(best)) & is_allowed(pairing, position, row)) replace_worst(best, sum, row);
    }
}

// The way from one leaf to the next may be short or long, and a GPU's work-items wait for the slowest
// of them. Finding several leaves at a time evens that out. Returns the leaves visited.
INLINE uint keep_nearest(Best *best, Path *path, const Walk *walk, const Pairing *pairing, local uint *queue,
                         uint most_steps) {
    uint visited = 0;
    while (path->node) {
        uint queued = 0;
        // The first leaves fill the keys. There is no limit to choose others by until then.
        const uint wanted = visited ? QUEUED : min(best->count / LEAF + 2, (uint)QUEUED);
        do {
            const bool is_near = is_at_leaf(path, walk) || descend(path, walk, limit_of(best));
            if (is_near & is_at_leaf(path, walk)) queue[queued++ * ITEMS] = path->node - (1u << walk->depth);
            if (!is_near | is_at_leaf(path, walk)) climb(path, most_steps);
        } while (path->node && queued < wanted);

        for (uint first = 0; first < queued; first += 2) {
            keep_from_leaves(best, walk, pairing, queue + first * ITEMS, min(queued - first, 2u));
        }
        visited += queued;
    }
    return visited;
}

#if FP64

// A query's row of the results. Matches come nearly in order, so it is seldom read.
typedef struct {
    global uint *rows;
    global double *distances;
    uint count, last_row;
    double last_distance;
    float reach;  // no better match is farther
    uint scored;
    bool is_contradicted;
} Matches;

INLINE void add_match(Matches *matches, uint k, double distance, uint row) {
    const ulong key = as_ulong(distance);
    const bool is_last =
        matches->count == 0 || !ranks_before(key, row, as_ulong(matches->last_distance), matches->last_row);
    if (is_last && matches->count == k) return;
    matches->count = min(matches->count + 1, k);
    uint at = matches->count - 1;
    for (; !is_last && at > 0; at--) {
        if (!ranks_before(key, row, as_ulong(matches->distances[at - 1]), matches->rows[at - 1])) break;
        matches->distances[at] = matches->distances[at - 1];
        matches->rows[at] = matches->rows[at - 1];
    }
    matches->distances[at] = distance;
    matches->rows[at] = row;
    matches->last_distance = is_last ? distance : matches->distances[matches->count - 1];
    matches->last_row = is_last ? row : matches->rows[matches->count - 1];
}

// Measures a point in f64, and checks its lower bound on the way.
INLINE void offer_match(Matches *matches, const Originals *originals, uint k, float lower, uint row) {
    const double distance = distance_to(originals, row);
    matches->scored++;
    matches->is_contradicted |= lower > reach_of(originals, distance);
    if (distance <= originals->radius) add_match(matches, k, distance, row);
    if (matches->count == k) matches->reach = fmin(matches->reach, reach_of(originals, matches->last_distance));
}

// Offers the kept points, best first, until the rest are out of reach.
INLINE void finish_best(Matches *matches, const Best *best, const Originals *originals, uint k, float slack) {
    for (uint rank = 0, key = 0; rank < best->count; rank++) {
        key = key_after(best, key);
        const uint row = *row_in(best, key);
        const float lower = length_below(sum_in(key), slack);
        if (row == NO_ROW || lower >= matches->reach) break;
        offer_match(matches, originals, k, lower, row);
    }
}

// Starts the matches anew, and offers every point within their reach. It goes from the top of the
// cloud, so that it meets duplicates in the order of their rows. Returns the leaves visited.
INLINE uint settle_ties(Matches *matches, Path *path, const Walk *walk, const Pairing *pairing, Bar *bar, uint k,
                        uint most_steps) {
    uint visited = 0;
    matches->count = 0;
    path->node = walk->first_node >> height_of_cloud(walk);
    path->pending = 0;
    while (path->node) {
        const float limit = sum_beyond(matches->reach, walk->slack);
        while (path->node) {
            const bool is_open = !is_outranked(bar, path->node, 0.0f);
            if (is_open && is_at_leaf(path, walk)) break;
            if (!is_open || !descend(path, walk, limit)) climb(path, most_steps);
        }
        if (!path->node) break;
        const uint leaf = path->node - (1u << walk->depth);
        for (uint near = near_points(walk, leaf, limit); near; near &= near - 1) {
            const uint within = lowest_bit(near), position = leaf * LEAF + within, row = pairing->rows[position];
            const float lower = length_below(sum_to_point(walk, leaf, within), walk->slack);
            if (is_allowed(pairing, position, row)) offer_match(matches, &bar->originals, k, lower, row);
        }
        bar->key = as_ulong(matches->last_distance);
        bar->row = matches->count == k ? matches->last_row : NO_ROW;
        visited++;
        climb(path, most_steps);
    }
    return visited;
}

#endif

// The queries are positions `first` to `end` of `entries`, or if `are_own` of the tree's own points.
// Each keeps `kept` sums. A query whose walk passes `most_steps` is added to `cut`.
kernel void walk_alone(global const POINT *points, global const ELEMENT *queries, global const ulong *frame,
                       global const ulong2 *entries, global const Search *search, global const float *coordinates,
                       global const uint *rows, global const ulong *leaf_keys, global const float2 *boxes,
                       global const Contents *contents, global uint *indices, global ulong *distances,
                       global uint2 *lists, global uint *cut, global uint *tally_space, uint tallies_at, uint are_own,
                       uint first, uint end, uint depth, uint k, uint kept, uint most_steps, ulong radius) {
    local uint kept_rows[CAPACITY * ITEMS], queues[QUEUED * ITEMS];
    if (get_global_id(0) >= end - first) return;
    const uint slot = first + get_global_id(0), query = are_own ? rows[slot] : (uint)entries[slot].y;
    volatile global Tallies *tallies = (volatile global Tallies *)(tally_space + tallies_at);
    const Rule rule = rule_for(search, query);
    const Pairing pairing = {search, rows, rule, has_filters(search)};
    Walk walk = walk_for(search, &rule, queries, frame, coordinates, boxes, depth);
    find_extents(&walk, search, query, tallies_at);
    const uint home = are_own ? slot / LEAF : home_of(&rule, leaf_keys, entries[slot].x);
#if FP64
    Bar bar = {0, NO_ROW, contents, originals_for(search, points, queries, query, frame, radius)};
    const float reach = reach_of(&bar.originals, as_double(radius));
#else
    const float reach = INFINITY;
#endif
    Best best;
    start_best(&best, kept_rows, kept, sum_beyond(reach, walk.slack));
    Path path = path_from(&walk, rule.start < rule.end ? (1u << depth) + home : 0);
    uint visited = keep_nearest(&best, &path, &walk, &pairing, queues + get_local_id(0), most_steps);
    const float covered = length_below(limit_of(&best), walk.slack);

#if FP64
    const ulong first_result = (ulong)query * k;
    Matches matches = {indices + first_result, (global double *)distances + first_result, 0, NO_ROW, 0.0, reach, 0, false};
    finish_best(&matches, &best, &bar.originals, k, walk.slack);
    if (matches.reach > covered && path.steps <= most_steps) {
        visited += settle_ties(&matches, &path, &walk, &pairing, &bar, k, most_steps);
    }
    for (uint rank = matches.count; rank < k; rank++) {
        matches.distances[rank] = INFINITY;
        matches.rows[rank] = NO_ROW;
    }
    if (path.steps > most_steps) cut[atomic_inc(&tallies->cut)] = query;
    if (matches.is_contradicted) atomic_inc(&tallies->contradicted);
    atomic_add(tallies->scored + get_group_id(0) % TALLIES, matches.scored);
#else
    global uint2 *list = list_at(lists, get_global_id(0), kept);
    for (uint rank = 0, key = 0; rank < kept; rank++) {
        key = key_after(&best, key);
        list[LIST_HEADER + rank] = (uint2)(as_uint(length_below(sum_in(key), walk.slack)), *row_in(&best, key));
    }
    write_header(list, query, home, path.steps > most_steps || loops_were_cut(visited) ? NAN : covered);
#endif
    atomic_add(tallies->leaves + get_group_id(0) % TALLIES, visited);
}
