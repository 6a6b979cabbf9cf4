// A search as the kernels see it: which points each query may be paired with. `kernels/search.rs`
// writes it.
//
//     Search | first row of each cloud | its first packed position | its stride | optional tables
//
// An index that is not a batch is one cloud. Rows count from the start of the shard, or of the
// queries that are on the device.

// A field that ends in _at is the word at which a table starts, or 0 if the table is absent.
typedef struct {
    uint queries_at, points_at;
} Labels;

typedef struct {
    uint cloud_count, first_point_index, first_query_index, skips_self, query_starts_at, query_indices_at;
    Labels same, other;
    uint mask_at, hook_data_at, box_at;
    uint listed_at, listed_width, listed_stride;
} Search;

// Where the launcher defines HAS_ADDRESSES, such a field may have this bit set. The table then lies
// elsewhere on the device, and its address is at that word.
#define ADDRESSED 0x80000000u

// It goes by way of bytes, since Mesa 22 gives a stride of 0 to a struct's pointer that is cast to
// the type of its first field.
INLINE global const uint *table(global const Search *search, uint at) {
#ifdef HAS_ADDRESSES
    if (at & ADDRESSED) return (global const uint *)((global const ulong *)search)[(at - ADDRESSED) / 2];
#endif
    return (global const uint *)((global const uchar *)search + (size_t)at * 4);
}

INLINE global const uint *cloud_starts(global const Search *search) { return table(search, sizeof(Search) / 4); }
INLINE global const uint *cloud_positions(global const Search *search) {
    return cloud_starts(search) + search->cloud_count + 1;
}
INLINE global const uint *cloud_strides(global const Search *search) {
    return cloud_positions(search) + search->cloud_count + 1;
}

// The last cloud that starts at or before `at`, which passes over empty ones.
INLINE uint cloud_holding(global const uint *starts, uint clouds, uint at) {
    uint low = 0, high = clouds - 1;
    while (low < high) {
        const uint middle = (low + high + 1) / 2;
        if (starts[middle] <= at) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}

// A block of consecutive queries of one cloud, as (first query, queries, first point, points). With several
// clouds, the host lists the blocks in the table at `blocks_at`.
INLINE uint4 block_of_queries(global const Search *search, uint blocks_at, uint size, uint query_count, uint number) {
    if (blocks_at) return vload4(number, table(search, blocks_at));
    return (uint4)(number * size, min(size, query_count - number * size), 0, cloud_starts(search)[1]);
}

INLINE bool has_filters(global const Search *search) {
    return search->mask_at || search->same.points_at || search->other.points_at;
}

// Where the parameter WRAPS is defined, each column has the length of a periodic box, or an infinite one.
// With fp64 they are the caller's. Without, they are f32 in the frame's units.
#if FP64 && defined(WRAPS)
INLINE global const double *box_lengths(global const Search *search) {
    return (global const double *)table(search, search->box_at);
}

INLINE double shorter_way(double point, double query, double length) {
    const double step = fabs(point - query);
    return fmin(step, length - step);
}
#endif

// A scan compares one label of each pair. If there are two, finishing compares the other.
INLINE global const Labels *scanned_labels(global const Search *search) {
    return search->same.points_at ? &search->same : &search->other;
}

INLINE bool have_equal_labels(global const Search *search, global const Labels *labels, uint query, uint row) {
    return table(search, labels->queries_at)[query] == table(search, labels->points_at)[row];
}

INLINE uint index_of_query(global const Search *search, uint query) {
    return search->query_indices_at ? table(search, search->query_indices_at)[query] : search->first_query_index + query;
}

// The search as it applies to one query.
typedef struct {
    uint query, cloud, start, end;
    uint index;  // the caller's
    uint self;   // a row to leave out
} Rule;

INLINE Rule rule_for(global const Search *search, uint query) {
    Rule rule;
    rule.query = query;
    rule.cloud = cloud_holding(table(search, search->query_starts_at), search->cloud_count, query);
    rule.start = cloud_starts(search)[rule.cloud];
    rule.end = cloud_starts(search)[rule.cloud + 1];
    rule.index = index_of_query(search, query);
    const bool skips_self = search->skips_self && rule.index >= search->first_point_index;
    rule.self = skips_self ? rule.index - search->first_point_index : NO_ROW;
    return rule;
}

// Where queries come with their rows, each has `listed_width` of them, which are numbered as in the whole index. This is
// the one at a position, or NO_ROW if that is empty or has no row of the query's cloud in this shard.
INLINE uint listed_row(global const Search *search, const Rule *rule, uint position) {
    const uint index = table(search, search->listed_at)[(ulong)rule->query * search->listed_stride + position];
    const uint row = index - search->first_point_index;
    return row >= rule->start && row < rule->end ? row : NO_ROW;
}

INLINE bool passes_mask(global const Search *search, uint row) {
    return !search->mask_at || table(search, search->mask_at)[row / 32] >> row % 32 & 1;
}

INLINE bool passes_other_labels(global const Search *search, uint query, uint row) {
    return !search->other.points_at || !have_equal_labels(search, &search->other, query, row);
}

// Whether a row of the query's cloud may be among its results.
INLINE bool admits(global const Search *search, const Rule *rule, uint row) {
    return row != rule->self && passes_mask(search, row) && passes_other_labels(search, rule->query, row) &&
           (!search->same.points_at || have_equal_labels(search, &search->same, rule->query, row));
}
