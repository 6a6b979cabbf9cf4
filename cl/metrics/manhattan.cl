// The sum of the absolute differences. metric.cl says what each part is for.

typedef double Sums;

INLINE Sums add_column(Sums sum, double point, double query) { return sum + fabs(point - query); }
INLINE double distance_from(Sums sum) { return sum; }
INLINE double placed_length(double distance, uint dimensions) { return distance; }
INLINE double sure_length(double distance, uint dimensions) { return distance; }
INLINE bool accepts_row(double first, double last, double square) { return true; }
