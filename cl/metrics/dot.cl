// Minus the dot product. metric.cl says what each part is for.

typedef double Sums;
#define NEEDS_SQUARES 0
#define SUMS_OF_PRODUCTS(product, point_square, query_square) (product)

INLINE Sums add_column(Sums sum, double point, double query) { return fma(point, query, sum); }
INLINE double distance_from(Sums sum) { return 0.0 - sum; }
INLINE double placed_length(double distance, uint dimensions) { return distance; }
INLINE double sure_length(double distance, uint dimensions) { return distance; }
INLINE bool accepts_row(double first, double last, double square) { return square <= 1e150; }
