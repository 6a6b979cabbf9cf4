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
#define ORDER_PARAMETERS                                                                                             \
    global const POINT *points, global const QUERY *queries, global const Search *search, global const uint4 *slots, \
        global const ulong *starts, global uint *shorts, global uint *list, global ulong *key_space,                 \
        global const ulong *offsets, global uint *indices, global double *distances, global const Image *images,     \
        global const Lattice *lattices, global int *shifts, ulong index_at, ulong owner_at, uint step,               \
        uint short_room, uint origin, uint first, uint end, uint share, uint first_run, uint run_end, uint columns,  \
        uint by_query, uint by_distance, uint have_distances, uint have_owners, uint cloud_size, uint are_wide,      \
        uint rounding

// One query's list, and where it goes.
typedef struct {
    global const POINT *points;
    global const QUERY *query;
    global const Search *search;
    global uint *rows, *indices, *owners;
    global ulong *keys;
    global double *distances;
    global const Image *images;
    global const Lattice *lattices;
    global int *shifts;
    ulong to;
    uint count, index, columns, step, cloud_size, rounding;
    bool by_distance, have_distances, have_owners, are_wide;
} Listing;

INLINE Listing listing_for(uint slot, uint4 own, ORDER_PARAMETERS) {
    const ulong start = starts[slot] - starts[origin], to = by_query ? offsets[own.x] : start;
    const Listing listing = {points, queries + (ulong)own.x * columns, search,
                             own.z <= short_room ? shorts + (ulong)slot * short_room : list + start,
                             indices + ((index_at + step * to) << are_wide), indices + 2 * (owner_at + step * to),
                             key_space + start, distances, images, lattices, shifts, to, own.z,
                             index_of_query(search, own.x), columns, step, cloud_size,
                             rounding, by_distance, have_distances, have_owners, are_wide};
    return listing;
}

#define LISTING_FOR(slot, own)                                                                                         \
    listing_for(slot, own, points, queries, search, slots, starts, shorts, list, key_space, offsets, indices, distances, \
                images, lattices, shifts, index_at, owner_at, step, short_room, origin, first, end, share, first_run,    \
                run_end, columns, by_query, by_distance, have_distances, have_owners, cloud_size, are_wide, rounding)

#define FIRST_SLOT (first + get_group_id(0) * share)
#define EACH_SLOT(slot) for (uint slot = FIRST_SLOT, slot_end = slot + min(share, end - slot); slot < slot_end; slot++)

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

// A work-item of `order_short` measures so many entries at once, to wait only once for their points.
#if defined(FEW_COLUMNS) && !defined(IMAGES)
#define LOADED 2
#else
#define LOADED 1
#endif

INLINE void keys_of_rows(const Listing *listing, const uint *rows, ulong *keys) {
#pragma unroll
    for (uint each = 0; each < LOADED; each++) keys[each] = 0;
    if (!listing->by_distance) return;
#ifdef FEW_COLUMNS
    Sums sums[LOADED];
#pragma unroll
    for (uint each = 0; each < LOADED; each++) {
        sums[each] = sums_by_column(listing->search, listing->points + (ulong)rows[each] * FEW_COLUMNS, listing->query, FEW_COLUMNS);
    }
#pragma unroll
    for (uint each = 0; each < LOADED; each++) {
        keys[each] = entry_of(after_hook(listing->search, listing->index, rows[each], distance_from(sums[each])), 0).x;
    }
#else
    keys[0] = key_of_row(listing, rows[0]);
#endif
}

#ifdef IMAGES
// Images are in the order of their atoms and then of their shifts, and so the pairs are too.
INLINE void write_ranked(const Listing *listing, uint rank, ulong key, uint row) {
    const Image own = listing->images[listing->index], other = listing->images[row];
    int shift[3];
    store_distance(listing->distances, listing->to + rank, measure_images(listing->lattices, &own, &other, shift), listing->rounding);
    ((global ulong2 *)listing->owners)[rank] = (ulong2)(own.atom, other.atom);
    vstore3((int3)(shift[0], shift[1], shift[2]), listing->to + rank, listing->shifts);
}
#else
INLINE void write_ranked(const Listing *listing, uint rank, ulong key, uint row) {
    const uint index = listing->search->first_point_index + row;
    store_index(listing->indices, listing->step * rank, index, listing->cloud_size, listing->are_wide);
    if (listing->have_owners) ((global ulong *)listing->owners)[listing->step * rank] = listing->index;
    if (!listing->have_distances) return;
    const double distance = listing->by_distance ? distance_of((ulong2)(key, 0)) : distance_to_row(listing, row);
    store_distance(listing->distances, listing->to + rank, distance, listing->rounding);
}
#endif

// Of two numbers below 2^31, whether the first is lower. It takes a GPU fewer instructions than a comparison.
#define IS_LOWER(one, other) (((one) - (other)) >> 31)

// What a work-item loads of one list while it orders the one before. Rows past the list's end may be anything.
typedef struct {
    uint4 slot;
    uint rows[LOADED];
} Ahead;

INLINE Ahead load_ahead(global const uint4 *slots, global const uint *shorts, uint short_room, uint slot) {
    Ahead ahead = {slots[slot]};
#pragma unroll
    for (uint each = 0; each < LOADED; each++) {
        const uint at = get_local_id(0) + each * get_local_size(0);
        if (at < short_room) ahead.rows[each] = shorts[(ulong)slot * short_room + at];
    }
    return ahead;
}

// An entry finds its rank by counting the lower ones, by a rough key of 31 bits: its row, or the high bits of its
// distance and then its place. Those whose high bits are equal end up side by side, and are compared in full.
kernel void order_short(ORDER_PARAMETERS) {
    local ulong keys[SHORT_LIST];
    local uint4 rough_fours[SHORT_LIST / 4];
    local uint rows[SHORT_LIST], fenced[SHORT_LIST + 2];
    local uint *rough = (local uint *)rough_fours, *sorted = fenced + 1;
    const uint item = get_local_id(0), items = get_local_size(0);
    if (item == 0) fenced[0] = UINT_MAX;
    Ahead next = load_ahead(slots, shorts, short_room, FIRST_SLOT);
    EACH_SLOT(slot) {
        const Ahead ahead = next;
        next = load_ahead(slots, shorts, short_room, min(slot + 1, slot_end - 1));
        const uint count = ahead.slot.z, fours = (count + 3) / 4;
        if (count == 0 || count > SHORT_LIST) continue;
        const Listing listing = LISTING_FOR(slot, ahead.slot);
        for (uint at = item; at < count; at += LOADED * items) {
            uint places[LOADED], own[LOADED] = {0};
#pragma unroll
            for (uint each = 0; each < LOADED; each++) {
                places[each] = at + each * items;
                own[each] = places[each] >= count                ? own[0]
                            : at == item && count <= short_room ? ahead.rows[each]
                                                                : listing.rows[places[each]];
            }
            ulong own_keys[LOADED];
            keys_of_rows(&listing, own, own_keys);
#pragma unroll
            for (uint each = 0; each < LOADED; each++) {
                if (places[each] >= count) continue;
                const uint high = order_key(as_uint((float)distance_of((ulong2)(own_keys[each], 0))));
                rows[places[each]] = own[each];
                keys[places[each]] = own_keys[each];
                rough[places[each]] = by_distance ? (high >> 1 & ~127u) | places[each] : own[each];
            }
        }
        for (uint at = count + item; at < 4 * fours; at += items) rough[at] = INT_MAX;
        if (item == 0) sorted[count] = UINT_MAX;
        meet();
        for (uint at = item; at < count; at += 2 * items) {
            const uint2 own = (uint2)(rough[at], rough[min(at + items, count - 1)]);
            uint2 ranks = 0;
#pragma unroll 2
            for (uint four = 0; four < fours; four++) {
                const uint4 others = rough_fours[four];
                ranks += IS_LOWER(others.x, own) + IS_LOWER(others.y, own) + IS_LOWER(others.z, own) + IS_LOWER(others.w, own);
            }
            sorted[ranks.x] = own.x;
            if (at + items < count) sorted[ranks.y] = own.y;
        }
        meet();
        for (int roughly = item; roughly < count; roughly += items) {
            const uint own = sorted[roughly], row = by_distance ? rows[own % 128] : own;
            const ulong key = by_distance ? keys[own % 128] : 0;
            uint rank = roughly;
            if (by_distance && min(sorted[roughly - 1] ^ own, sorted[roughly + 1] ^ own) < 128) {
                while ((sorted[(int)rank - 1] ^ own) < 128) rank--;
                for (local uint *other = sorted + rank; (*other ^ own) < 128; other++) {
                    rank += ranks_before(keys[*other % 128], rows[*other % 128], key, row);
                }
            }
            write_ranked(&listing, rank, key, row);
        }
        meet();
    }
}

// A list's only run is written out. One of several goes back to `list`, with its keys in `key_space`.
kernel void order_runs(ORDER_PARAMETERS) {
    local ulong keys[LOCAL_ROOM];
    local uint rows[LOCAL_ROOM], disorder;
    const uint item = get_local_id(0), items = get_local_size(0);
    EACH_SLOT(slot) {
        const Listing listing = LISTING_FOR(slot, slots[slot]);
        EACH_RUN(run, listing.count > SHORT_LIST ? listing.count : 0) {
            const uint start = run * LOCAL_ROOM, count = min(listing.count - start, (uint)LOCAL_ROOM);
            for (uint at = item; at < count; at += items) {
                rows[at] = listing.rows[start + at];
                keys[at] = key_of_row(&listing, rows[at]);
            }
            if (item == 0) disorder = 0;
            meet();
            // Copies of a point come in order, and they make most of the long lists of a scan.
            bool is_in_order = true;
            for (uint at = item + 1; at < count; at += items) is_in_order &= ranks_before(keys[at - 1], rows[at - 1], keys[at], rows[at]);
            if (!is_in_order) (void)group_add(&disorder, 1);
            meet();
            sort_pairs(keys, rows, disorder ? count : 0);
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
        const Listing listing = LISTING_FOR(slot, slots[slot]);
        EACH_RUN(run, listing.count > LOCAL_ROOM ? listing.count : 0) {
            const uint start = run * LOCAL_ROOM, count = min(listing.count - start, (uint)LOCAL_ROOM);
            for (uint at = get_local_id(0); at < count; at += get_local_size(0)) {
                const ulong key = listing.keys[start + at];
                const uint row = listing.rows[start + at];
                uint rank = at;
                for (ulong other = 0; other < listing.count; other += LOCAL_ROOM) {
                    uint low = 0, high = other == start ? 0 : min(listing.count - (uint)other, (uint)LOCAL_ROOM);
                    // The ends are looked at first, since runs often do not overlap.
                    for (uint look = 0; low < high; look++) {
                        const uint middle = look == 0 ? high - 1 : look == 1 ? low : (low + high) / 2;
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
