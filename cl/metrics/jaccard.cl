// The share of the set bits that differ. metric.cl says what each part is for.

// The bits that differ, and the bits that are set in either row.
typedef uint2 Sums;

INLINE Sums add_column(Sums sums, uint point, uint query) {
    return sums + (uint2)(popcount(point ^ query), popcount(point | query));
}

INLINE double distance_from(Sums sums) { return (double)sums.x / max(sums.y, 1u); }

INLINE double placed_length(double distance, uint dimensions) {
    return distance < 1.0 ? sqrt(2.0 * (distance / (2.0 - distance) + (dimensions + 8) * 0x1p-50)) : INFINITY;
}

// Near unit vectors do not prove a small share.
INLINE double sure_length(double distance, uint dimensions) { return -INFINITY; }

INLINE bool accepts_row(double first, double last, double square) { return true; }
