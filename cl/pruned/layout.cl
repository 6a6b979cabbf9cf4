// The tree of boxes over points in the order of the curve.
//
// It is a complete binary tree with `depth` levels below the root. Node 1 is the root, and node i
// has the children 2i and 2i + 1. Leaf j is node 2^depth + j, and holds LEAF positions.
//
//     coordinates[leaf][axis][LEAF]    rows[position]    leaf_keys[leaf], of its first point
//     boxes[node][axis] = (least, greatest)              lowest_rows[node]
//
// Parameters
//   DIMENSIONS

#define LEAF 16

#if FP64
#define REAL double
#define AS_REAL(type, row, axis) PASTE(widen_, type)(row, axis)
#else
#define REAL float
#define AS_REAL(type, row, axis) (row)[axis]
#endif
#define REAL2 PASTE(REAL, 2)
