// Measures the rows that a source has listed, puts each query's in order, and writes them to their last place.
//
// `order_short` takes the short lists, and `order_runs` the others, a run at a time. `merge_lists` then places the
// entries of lists that have several runs. In each, a work-group takes `share` slots one after another, and the
// work-groups of a column share their runs.
//
// Parameters
//   SHORT_LIST  the most entries of a short list, which is at most 128
//   LOCAL_ROOM  those of a run

// The list of slot `origin` is the first in `list`. A query's results start at its entry of `offsets` if they go
// `by_query`, and otherwise where its list does. Entry i has its index at `index_at + step * i`, and if the results
// `have_owners`, its query's at `owner_at + step * i`.
#define ORDER_PARAMETERS                                                                                          \
    global const POINT *points, global const QUERY *queries, global const Search *search, global const uint4 *slots, \
        global const ulong *starts, global uint *list, global ulong *key_space, global const ulong *offsets,       \
        global uint *indices, global double *distances, ulong index_at, ulong owner_at, uint step, uint origin,    \
        uint first, uint end, uint share, uint first_run, uint run_end, uint columns, uint by_query,               \
        uint by_distance, uint have_distances, uint have_owners, uint cloud_size, uint are_wide, uint rounding

// One query's list, and where it goes.
typedef struct {
    global const POINT *points;
    global const QUERY *query;
    global const Search *search;
    global uint *rows, *indices;
    global ulong *keys;
    global double *distances;
    ulong to, index_at, owner_at;
    uint count, index, columns, step, cloud_size, rounding;
    bool by_distance, have_distances, have_owners, are_wide;
} Listing;

INLINE Listing listing_for(uint slot, ORDER_PARAMETERS) {
    const uint query = slots[slot].x;
    const ulong start = starts[slot] - starts[origin];
    const Listing listing = {points, queries + (ulong)query * columns, search, list + start, indices, key_space + start,
                             distances, by_query ? offsets[query] : start, index_at, owner_at, slots[slot].z,
                             index_of_query(search, query), columns, step, cloud_size, rounding, by_distance,
                             have_distances, have_owners, are_wide};
    return listing;
}

#define LISTING_FOR(slot)                                                                                        \
    listing_for(slot, points, queries, search, slots, starts, list, key_space, offsets, indices, distances, index_at, \
                owner_at, step, origin, first, end, share, first_run, run_end, columns, by_query, by_distance,    \
                have_distances, have_owners, cloud_size, are_wide, rounding)

#define EACH_SLOT(slot) \
    for (uint slot = first + get_group_id(0) * share, slot_end = slot + min(share, end - slot); slot < slot_end; slot++)

#define EACH_RUN(run, count) \
    for (uint run = first_run + get_group_id(1); run < run_end && (ulong)run * LOCAL_ROOM < (count); run += get_num_groups(1))

INLINE double distance_to_row(const Listing *listing, uint row) {
    global const POINT *point = listing->points + (ulong)row * listing->columns;
    const double distance = measure_pair(listing->search, point, listing->query, listing->columns);
    return after_hook(listing->search, listing->index, row, distance);
}

// Pairs are in the order of their rows alone.
INLINE ulong key_of_row(const Listing *listing, uint row) {
    return listing->by_distance ? entry_of(distance_to_row(listing, row), row).x : 0;
}

INLINE void write_ranked(const Listing *listing, uint rank, ulong key, uint row) {
    const ulong at = listing->to + rank;
    const uint index = listing->search->first_point_index + row;
    store_index(listing->indices, listing->index_at + listing->step * at, index, listing->cloud_size, listing->are_wide);
    if (listing->have_owners) store_index(listing->indices, listing->owner_at + listing->step * at, listing->index, 0, true);
    if (!listing->have_distances) return;
    const double distance = listing->by_distance ? distance_of((ulong2)(key, 0)) : distance_to_row(listing, row);
    store_distance(listing->distances, at, distance, listing->rounding);
}

// An entry finds its rank by counting the lower ones, by a rough key of 32 bits: its row, or the high bits of its
// distance and then its place. Those whose high bits are equal end up side by side, and are compared in full.
kernel void order_short(ORDER_PARAMETERS) {
    local ulong keys[SHORT_LIST];
    local uint4 rough_fours[SHORT_LIST / 4];
    local uint rows[SHORT_LIST], places[SHORT_LIST];
    local uint *rough = (local uint *)rough_fours;
    const uint item = get_local_id(0), items = get_local_size(0), shift = by_distance ? 7 : 0;
    EACH_SLOT(slot) {
        const Listing listing = LISTING_FOR(slot);
        const uint count = listing.count <= SHORT_LIST ? listing.count : 0, fours = (count + 3) / 4;
        for (uint at = item; at < count; at += items) {
            const uint row = rows[at] = listing.rows[at];
            const ulong key = keys[at] = key_of_row(&listing, row);
            rough[at] = by_distance ? (order_key(as_uint((float)distance_of((ulong2)(key, 0)))) & ~127u) | at : row;
        }
        for (uint at = count + item; at < 4 * fours; at += items) rough[at] = UINT_MAX;
        meet();
        for (uint at = item; at < count; at += 2 * items) {
            const uint second = min(at + items, count - 1);
            const uint2 own = (uint2)(rough[at], rough[second]);
            int2 ranks = 0;
#pragma unroll 2
            for (uint four = 0; four < fours; four++) {
                const uint4 others = rough_fours[four];
                ranks -= (others.x < own) + (others.y < own) + (others.z < own) + (others.w < own);
            }
            places[ranks.x] = at;
            if (at + items < count) places[ranks.y] = second;
        }
        meet();
        for (uint roughly = item; roughly < count; roughly += items) {
            const uint at = places[roughly], high = rough[at] >> shift;
            uint rank = roughly;
            for (uint other = roughly; other > 0 && rough[places[other - 1]] >> shift == high; other--) {
                rank -= ranks_before(keys[at], rows[at], keys[places[other - 1]], rows[places[other - 1]]);
            }
            for (uint other = roughly + 1; other < count && rough[places[other]] >> shift == high; other++) {
                rank += ranks_before(keys[places[other]], rows[places[other]], keys[at], rows[at]);
            }
            write_ranked(&listing, rank, keys[at], rows[at]);
        }
        meet();
    }
}

// A list's only run is written out. One of several goes back to `list`, with its keys in `key_space`.
kernel void order_runs(ORDER_PARAMETERS) {
    local ulong keys[LOCAL_ROOM];
    local uint rows[LOCAL_ROOM];
    const uint item = get_local_id(0), items = get_local_size(0);
    EACH_SLOT(slot) {
        const Listing listing = LISTING_FOR(slot);
        EACH_RUN(run, listing.count > SHORT_LIST ? listing.count : 0) {
            const uint start = run * LOCAL_ROOM, count = min(listing.count - start, (uint)LOCAL_ROOM);
            for (uint at = item; at < count; at += items) {
                rows[at] = listing.rows[start + at];
                keys[at] = key_of_row(&listing, rows[at]);
            }
            meet();
            sort_pairs(keys, rows, count);
            for (uint at = item; at < count; at += items) {
                if (count == listing.count) {
                    write_ranked(&listing, at, keys[at], rows[at]);
                } else {
                    listing.rows[start + at] = rows[at];
                    listing.keys[start + at] = keys[at];
                }
            }
            meet();
        }
    }
}

// An entry comes after as many as precede it in all the runs.
kernel void merge_lists(ORDER_PARAMETERS) {
    EACH_SLOT(slot) {
        const Listing listing = LISTING_FOR(slot);
        EACH_RUN(run, listing.count > LOCAL_ROOM ? listing.count : 0) {
            const uint start = run * LOCAL_ROOM, count = min(listing.count - start, (uint)LOCAL_ROOM);
            for (uint at = get_local_id(0); at < count; at += get_local_size(0)) {
                const ulong key = listing.keys[start + at];
                const uint row = listing.rows[start + at];
                uint rank = at;
                for (ulong other = 0; other < listing.count; other += LOCAL_ROOM) {
                    uint low = 0, high = other == start ? 0 : min(listing.count - (uint)other, (uint)LOCAL_ROOM);
                    while (low < high) {
                        const uint middle = (low + high) / 2;
                        if (ranks_before(listing.keys[other + middle], listing.rows[other + middle], key, row)) {
                            low = middle + 1;
                        } else {
                            high = middle;
                        }
                    }
                    rank += low;
                }
                write_ranked(&listing, rank, key, row);
            }
        }
    }
}
