// Clusters as a forest, which many work-items join at once. Each point's parent has a lower index, or is the
// point itself, so a cluster's root is its lowest point.
//
// Parameters
//   IS_SIMULATED  1 if a read beside an atomic write would count as a race

// A parent that is out of date is still an ancestor.
INLINE uint parent_of(volatile global uint *forest, uint point) {
    return IS_SIMULATED ? atomic_or(forest + point, 0) : forest[point];
}

// It halves the path as it goes.
INLINE uint root_of(volatile global uint *forest, uint point) {
    uint parent = parent_of(forest, point);
    while (parent != point) {
        const uint above = parent_of(forest, parent);
        if (above != parent) atomic_min(forest + point, above);
        point = parent;
        parent = above;
    }
    return point;
}

// Joins two points' clusters, and gives a point that was lately the root of both.
INLINE uint unite(volatile global uint *forest, uint one, uint other) {
    one = root_of(forest, one);
    other = root_of(forest, other);
    while (one != other) {
        const uint low = min(one, other), high = max(one, other), parent = atomic_cmpxchg(forest + high, high, low);
        one = parent == high ? low : root_of(forest, parent);
        other = low;
    }
    return one;
}
