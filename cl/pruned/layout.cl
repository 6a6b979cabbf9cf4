// The tree of boxes over framed points, in f32 and in the order of the curve.
//
// It is a complete binary tree with `depth` levels below the root. Node 1 is the root, and node i
// has the children 2i and 2i + 1. Leaf j is node 2^depth + j, and holds LEAF positions.
//
//     coordinates[leaf][axis][LEAF]    rows[position]    leaf_keys[leaf], of its first point
//     boxes[node / 2][axis][node % 2] = (least, greatest)    contents[node]
//
// Parameters
//   DIMENSIONS

#define LEAF 16

// Siblings lie side by side, since a walk measures them together.
INLINE ulong sides_at(uint node, uint axis) { return (ulong)(node / 2) * (2 * DIMENSIONS) + (2 * axis + node % 2); }

// What decides ties among the points under a node.
typedef struct {
    uint lowest_row;
    uint are_duplicates;  // whether all are equal, in the values that the device holds
} Contents;

// The least and the greatest label of the points under a node that pass a search's mask. With no such
// point, the least is above the greatest. Without labels, every label is 0.
typedef struct {
    uint least, greatest;
} Extent;
