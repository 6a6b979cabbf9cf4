// What becomes of a pair that lies within the radius. Every source of pairs ends here.
//
// A source runs once or twice for the slots from `first` to `end`, each of which is a query. The first pass
// counts, bins or unites its pairs, and counts those that are to be listed. It keeps the rows of a list that fits
// in the slot's `short_room`. If a list does not, the host adds up `starts`, and a second pass `lists` its rows.
// Without fp64, the pairs that are in doubt are listed too.
//
//     search:  Search and its tables | Job | Takings | the Job's tables        slots[slot] = Slot
//
// `job_space` is the same buffer as `search`, so that one write sets all of them.
//
// Parameters
//   IMAGES  if defined, the points are images of atoms. Only those at home are queries, the Job's radius is too large
//           by a margin, and the distance of the atoms themselves decides the pairs that lie within that of it

#ifndef IMAGES
typedef uint Image, Lattice;
#endif

#define CONSUMER_PARAMETERS                                                                                \
    global const Search *search, global uint *job_space, global uint *slots, global const ulong *starts,   \
        global uint *shorts, global uint *list, volatile global uint *forest, global const Image *images,  \
        global const Lattice *lattices, uint job_at, uint first, uint end, uint short_room, uint lists

#define CONSUMER_ARGUMENTS search, job_space, slots, starts, shorts, list, forest, images, lattices, job_at, first, end, short_room, lists

// As in `kernels/job.rs`.
#define COUNTS 0
#define BINS 1
#define UNIONS 2
#define LISTS 3
#define MOST_BINS 128
#define COUNTERS 16

// A radius is an f64. Without fp64 it is the two lengths of its `Reach`, in the frame's units.
typedef struct {
    ulong radius;
    uint consumer, takes_later, is_mutual;
    uint enough;    // a count may stop here
    uint radii_at;  // each query's own radius, which is NaN if it has no matches
    uint bins_at, bin_count, padding;
} Job;

// Work-groups spread their sums over several counters. A sum of two words has the low one first.
typedef struct {
    uint listed[2], longest;  // `add_up` writes these
    uint cut, contradicted, padding;
    uint abandoned[2];  // the matches that the queries which are cut had found so far
    uint met[COUNTERS];  // leaves, or hits
    uint scored[COUNTERS], taken[COUNTERS][2], bins[MOST_BINS][2];
} Takings;

// A query that a source has not settled is CUT, and has taken nothing.
#define CUT 0xffffffffu
typedef struct {
    uint query, taken, listed, cursor;
} Slot;

// Lengths past the outer one are beyond a radius, and those up to the inner one are within it.
typedef struct {
    float outer, inner;
} Reach;

// From placed lengths to those that the source bounds. Without fp64, it is from the frame's.
#if FP64
typedef double Scale;
#else
typedef float Scale;
#endif

INLINE Reach reach_for(ulong radius, uint dimensions, Scale scale) {
#if FP64
    const double distance = as_double(radius);
    const Reach reach = {packed_length(distance, dimensions, scale), packed_sure_length(distance, dimensions, scale)};
    const bool is_hidden = isnan(distance);
#else
    const Reach reach = {as_float((uint)radius) * scale, as_float((uint)(radius >> 32)) * scale};
    const bool is_hidden = isnan(reach.outer);
#endif
    const Reach none = {-INFINITY, -INFINITY};
    return is_hidden ? none : reach;
}

// What the work-items of a group add up together.
typedef struct {
    uint taken[2], listed, scored, is_contradicted, bins[MOST_BINS];
    Reach steps[MOST_BINS];
} Shared;

// A work-item's part in one query.
typedef struct {
    global const Search *search;
    global const Job *job;
    local Shared *shared;
    volatile global uint *forest;
    global const Image *images;
    global const Lattice *lattices;
    Rule rule;
    ulong radius;
    Reach reach;
    Scale scale;
    uint dimensions, consumer, least_row, root, taken, scored;
    bool is_filtered;
} Taker;

INLINE ulong radius_at(global const Search *search, uint at, uint nth) {
    return ((global const ulong *)table(search, at))[nth];
}

// The whole group calls it, with one scale, and must meet before it takes a pair.
INLINE Taker taker_for(local Shared *shared, uint query, uint dimensions, Scale scale, CONSUMER_PARAMETERS) {
    global const Job *job = (global const Job *)table(search, job_at);
    Taker taker = {search, job, shared, forest, images, lattices, rule_for(search, query)};
    taker.radius = job->radii_at ? radius_at(search, job->radii_at, query) : job->radius;
#ifdef IMAGES
    if (!images[query].is_home) taker.radius = as_ulong((double)NAN);
#endif
    taker.reach = reach_for(taker.radius, dimensions, scale);
#ifdef IMAGES
    const double cutoff = lattices->radius, sure = cutoff < INFINITY ? 2.0 * cutoff - as_double(job->radius) : cutoff;
    taker.reach.inner = fmin(taker.reach.inner, packed_sure_length(sure, dimensions, scale));
#endif
    taker.scale = scale;
    taker.dimensions = dimensions;
    taker.consumer = job->consumer;
    taker.least_row = job->takes_later ? sub_sat(taker.rule.index + 1, search->first_point_index) : 0;
    taker.root = taker.rule.index;
    taker.is_filtered = has_filters(search);
    for (uint bin = get_local_id(0); bin < job->bin_count; bin += get_local_size(0)) {
        shared->bins[bin] = 0;
        shared->steps[bin] = reach_for(radius_at(search, job->bins_at, bin), dimensions, scale);
    }
    if (get_local_id(0) == 0) {
        shared->taken[0] = shared->taken[1] = shared->listed = shared->scored = shared->is_contradicted = 0;
    }
    return taker;
}

INLINE bool wants(const Taker *taker, uint row) {
    if ((row < taker->least_row) | (row == taker->rule.self)) return false;
    return !taker->is_filtered || admits(taker->search, &taker->rule, row);
}

// Whether every length between two bounds falls in one bin, which it gives.
INLINE bool are_in_one_bin(const Taker *taker, float lower, float upper, uint *bin) {
    uint low = 0, high = taker->job->bin_count - 1;
    while (low < high) {
        const uint middle = (low + high) / 2;
        if (lower > taker->shared->steps[middle].outer) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *bin = low;
    return upper <= taker->shared->steps[low].inner;
}

// Takes a pair that is within the radius, and says whether it is to be listed. Unions need an index of one shard.
INLINE bool take(Taker *taker, uint row, uint bin) {
    if (taker->consumer == LISTS) return true;
    taker->taken++;
    if (taker->consumer == BINS) (void)group_add(taker->shared->bins + bin, 1);
    if (taker->consumer == UNIONS) taker->root = unite(taker->forest, taker->root, row);
    return false;
}

#if FP64
// The same for a pair that may be beyond it.
INLINE bool take_measured(Taker *taker, uint row, double distance) {
    taker->scored++;
    if (!(distance <= as_double(taker->radius))) return false;
#ifdef IMAGES
    const double cutoff = taker->lattices->radius;
    if (distance > 2.0 * cutoff - as_double(taker->radius)) {
        const Image own = taker->images[taker->rule.query], other = taker->images[row];
        int shift[3];
        if (!(measure_images(taker->lattices, &own, &other, shift) <= cutoff)) return false;
    }
#endif
    uint low = 0, high = sub_sat(taker->job->bin_count, 1u);
    while (low < high) {
        const uint middle = (low + high) / 2;
        if (distance > as_double(radius_at(taker->search, taker->job->bins_at, middle))) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return take(taker, row, low);
}

// A pair that is measured also checks the source. Its upper bound must not put it within a smaller radius.
INLINE void check_bounds(const Taker *taker, double distance, float lower, float upper) {
    const double smaller = distance - 0x1p-50 * fabs(distance);
    const bool is_too_high = lower > packed_length(distance, taker->dimensions, taker->scale);
    const bool is_too_low = smaller < distance && upper < packed_sure_length(smaller, taker->dimensions, taker->scale);
    if (is_too_high | is_too_low) atomic_inc(&taker->shared->is_contradicted);
}
#endif

INLINE void add_to_wide(volatile global uint *words, uint low, uint high) {
    if (low) high += atomic_add(words, low) > ~low;
    if (high) atomic_add(words + 1, high);
}

INLINE volatile global Takings *takings_in(global uint *job_space, uint job_at) {
    return (volatile global Takings *)((global uchar *)job_space + (size_t)job_at * 4 + sizeof(Job));
}

// Ends a group's first pass, after which `shared` has its sums. A group that `is_cut` leaves no result but its unions.
INLINE void hand_in(const Taker *taker, volatile global Takings *takings, bool is_cut) {
    local Shared *shared = taker->shared;
    if (taker->taken && group_add(shared->taken, taker->taken) > ~taker->taken) (void)group_add(shared->taken + 1, 1);
    if (taker->scored) (void)group_add(&shared->scored, taker->scored);
    MEET(CLK_LOCAL_MEM_FENCE);
    for (uint bin = get_local_id(0); bin < taker->job->bin_count && !is_cut; bin += get_local_size(0)) {
        add_to_wide(takings->bins[bin], shared->bins[bin], 0);
    }
    if (get_local_id(0) != 0) return;
    const uint counter = get_group_id(0) % COUNTERS;
    if (is_cut) atomic_inc(&takings->cut);
    add_to_wide(is_cut ? takings->abandoned : takings->taken[counter], shared->taken[0], shared->taken[1]);
    if (shared->scored) atomic_add(takings->scored + counter, shared->scored);
    if (shared->is_contradicted) atomic_inc(&takings->contradicted);
}

INLINE global Slot *slot_at(global uint *slots, uint slot) { return (global Slot *)slots + slot; }

INLINE void fill_slot(global uint *slots, uint slot, uint query, uint taken, uint listed, bool is_cut) {
    ((global uint4 *)slots)[slot] = is_cut ? (uint4)(query, 0, 0, CUT) : (uint4)(query, taken, listed, 0);
}

// Where this pass lists a query's rows. A second pass has no room for a list that the first has kept.
typedef struct {
    global uint *rows;
    uint room;
} List;

INLINE List list_for(uint slot, CONSUMER_PARAMETERS) {
    List own = {shorts + (ulong)slot * short_room, short_room};
    if (!lists) return own;
    own.rows = list + (starts[slot] - starts[first]);
    own.room = slot_at(slots, slot)->listed > short_room ? slot_at(slots, slot)->listed : 0;
    return own;
}

INLINE void put_row(const List *own, uint at, uint row) {
    if (at < own->room) own->rows[at] = row;
}
