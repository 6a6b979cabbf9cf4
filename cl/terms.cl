// The terms of a search: which points each query may be paired with. `search/terms.rs` writes them.
//
//     header | first row of each cloud | its first packed position | its stride | optional tables
//
// An index without batches is one cloud. Rows count from the start of the shard, or of the queries
// that are on the device. A header word ending in _AT is where a table starts, or 0 if it is absent.

#define CLOUD_COUNT terms[0]
#define FIRST_POINT_INDEX terms[1]
#define FIRST_QUERY_INDEX terms[2]
#define SKIPS_SELF terms[3]
#define WANTS_SAME_LABEL terms[4]
#define QUERY_STARTS_AT terms[5]
#define QUERY_INDICES_AT terms[6]
#define QUERY_LABELS_AT terms[7]
#define POINT_LABELS_AT terms[8]
#define MASK_AT terms[9]
#define HOOK_DATA_AT terms[10]
#define CLOUD_STARTS (terms + 11)
#define CLOUD_POSITIONS (CLOUD_STARTS + CLOUD_COUNT + 1)
#define CLOUD_STRIDES (CLOUD_POSITIONS + CLOUD_COUNT + 1)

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

// The terms as they apply to one query.
typedef struct {
    uint cloud, start, end;
    uint index;  // the caller's
    uint self;   // a row to leave out
    uint label;
} Rule;

INLINE Rule rule_for(global const uint *terms, uint query) {
    Rule rule;
    rule.cloud = cloud_holding(terms + QUERY_STARTS_AT, CLOUD_COUNT, query);
    rule.start = CLOUD_STARTS[rule.cloud];
    rule.end = CLOUD_STARTS[rule.cloud + 1];
    rule.index = QUERY_INDICES_AT ? terms[QUERY_INDICES_AT + query] : FIRST_QUERY_INDEX + query;
    rule.self = SKIPS_SELF && rule.index >= FIRST_POINT_INDEX ? rule.index - FIRST_POINT_INDEX : NO_ROW;
    rule.label = QUERY_LABELS_AT ? terms[QUERY_LABELS_AT + query] : 0;
    return rule;
}

INLINE bool passes_mask(global const uint *terms, uint row) {
    return !MASK_AT || terms[MASK_AT + row / 32] >> row % 32 & 1;
}

// Whether a row of the query's cloud may be among its results.
INLINE bool admits(global const uint *terms, const Rule *rule, uint row) {
    if (row == rule->self || !passes_mask(terms, row)) return false;
    return !POINT_LABELS_AT || (terms[POINT_LABELS_AT + row] == rule->label) == (WANTS_SAME_LABEL != 0);
}
