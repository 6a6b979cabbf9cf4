// The number of bits that differ. metric.cl says what each part is for.

typedef uint Sums;

INLINE Sums add_column(Sums sum, uint point, uint query) { return sum + popcount(point ^ query); }
INLINE double distance_from(Sums sum) { return sum; }
INLINE double placed_length(double distance, uint dimensions) { return sqrt(distance); }
INLINE double sure_length(double distance, uint dimensions) { return sqrt(floor(distance) + 0.5); }
INLINE bool accepts_row(double first, double last, double square) { return true; }
