// The type in which a GPU's scan adds up its products.
//
// Parameters
//   INTEGER_SUMS  1 for int8 products, 0 for floats

#if INTEGER_SUMS
#define SUM int
#define LOWEST_SUM INT_MIN
#define LARGER max
#define as_bar integer_cutoff
#else
#define SUM float
#define LOWEST_SUM (-INFINITY)
#define LARGER fmax
INLINE float as_bar(float score) { return score; }
#endif
#define SUM2 PASTE(SUM, 2)
#define SUM4 PASTE(SUM, 4)
#define SUM8 PASTE(SUM, 8)
