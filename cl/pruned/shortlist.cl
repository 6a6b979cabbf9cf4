// The points that a work-group has gathered for one query, and two ways to make them fewer.
//
// Narrowing looks only at f32 sums, and is cheap. Ranking orders the points exactly and keeps k,
// which also works among ties. Every work-item of the group calls these functions together.

typedef struct {
    uint entered, largest, bins[BINS];
} Counters;

// The first `ranked` entries are in order, and with fp64 their keys are distances. Other keys are sums.
typedef struct {
    PAIR_SPACE ulong *keys;
    PAIR_SPACE uint *rows;
    local Counters *counters;
    uint room, count, ranked;
} Shortlist;

INLINE float sum_at(const Shortlist *list, uint at) { return as_float((uint)list->keys[at]); }

// `count` follows once the group has met.
INLINE void enter(const Shortlist *list, float sum, uint row) {
    const uint at = group_add(&list->counters->entered, 1);
    if (at >= list->room) return;
    list->keys[at] = as_uint(sum);
    list->rows[at] = row;
}

INLINE void recount(Shortlist *list) { list->count = min(list->counters->entered, list->room); }

// A sum a little above the k-th smallest, from a histogram. Needs k entries, none of them ranked.
INLINE float sum_above_kth(const Shortlist *list, uint k) {
    const uint item = get_local_id(0), items = get_local_size(0);
    local Counters *counters = list->counters;
    uint largest = as_uint(0x1p-100f);
    for (uint at = item; at < list->count; at += items) largest = max(largest, (uint)list->keys[at]);
    atomic_max(&counters->largest, largest);
    for (uint bin = item; bin < BINS; bin += items) counters->bins[bin] = 0;
    meet();
    const float width = as_float(counters->largest) / BINS, per_width = 1.0f / width;
    for (uint at = item; at < list->count; at += items) {
        (void)group_add(counters->bins + min((uint)(sum_at(list, at) * per_width), BINS - 1u), 1);
    }
    meet();
    if (item == 0) counters->largest = 0;
    uint rank = k;
    return (bin_at_rank(counters->bins, &rank) + 1) * width;
}

// Drops the entries whose sums are above the limit. No entry moves up, so it needs no second list.
INLINE void narrow(Shortlist *list, float limit) {
    if (get_local_id(0) == 0) list->counters->entered = 0;
    for (uint first = 0; first < list->count; first += get_local_size(0)) {
        const uint at = first + get_local_id(0);
        const float sum = at < list->count ? sum_at(list, at) : NAN;
        const uint row = at < list->count ? list->rows[at] : NO_ROW;
        meet();
        if (sum <= limit) enter(list, sum, row);
    }
    meet();
    recount(list);
    meet();
}

#if FP64
// Turns the new entries' sums into distances, and checks their bounds on the way.
INLINE void measure_new(const Shortlist *list, const Originals *originals, float slack, volatile global Tallies *tallies) {
    for (uint at = list->ranked + get_local_id(0); at < list->count; at += get_local_size(0)) {
        const double distance = distance_to(originals, list->rows[at]);
        if (length_below(sum_at(list, at), slack) > reach_of(originals, distance)) atomic_inc(&tallies->contradicted);
        const bool is_match = distance <= originals->radius;
        list->keys[at] = as_ulong(is_match ? distance : INFINITY);
        if (!is_match) list->rows[at] = NO_ROW;
    }
    meet();
}
#endif

// Leaves the best k entries, in order. The group must meet before the next is entered.
INLINE void rank_shortlist(Shortlist *list, uint k) {
    sort_pairs(list->keys, list->rows, list->count);
    list->count = list->ranked = min(list->count, k);
    if (get_local_id(0) == 0) list->counters->entered = list->count;
}
