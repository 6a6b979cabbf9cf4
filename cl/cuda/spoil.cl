// A replay of a CUDA graph cannot raise an error. So after its search, these give -1 and NaN to each query that is
// refused, or whose cloud has a point that is. They end at once unless vet.cl has found a suspect.
//
//     notes:  | whether there is a suspect | for each cloud, whether it has a refused point | the clouds' first points |
//             | and their first queries |

INLINE bool is_refused(global const ELEMENT *row, uint columns) {
    double square = 0.0;
    bool are_finite = true;
    for (uint column = 0; column < columns; column++) {
        are_finite &= fabs(WIDEN(row, column)) < INFINITY;
        square = fma(WIDEN(row, column), WIDEN(row, column), square);
    }
    return !are_finite || !accepts_row(WIDEN(row, 0), WIDEN(row, columns - 1), square);
}

kernel void note_refused(global const ELEMENT *points, global uint *notes, uint clouds, uint count, uint columns) {
    for (ulong row = get_global_id(0); row < (notes[0] ? count : 0); row += get_global_size(0)) {
        if (is_refused(points + row * columns, columns)) notes[1 + cloud_holding(notes + 1 + clouds, clouds, row)] = 1;
    }
}

kernel void spoil_results(global const ELEMENT *queries, global const uint *notes, global uint *indices, global double *distances,
                          uint clouds, uint count, uint columns, uint k, uint rounding) {
    for (ulong row = get_global_id(0); row < (notes[0] ? count : 0); row += get_global_size(0)) {
        const uint cloud = cloud_holding(notes + 2 + 2 * clouds, clouds, row);
        if (!notes[1 + cloud] && !is_refused(queries + row * columns, columns)) continue;
        for (ulong at = row * k; at < (row + 1) * k; at++) {
            store_index(indices, at, NO_ROW, 0, true);
            store_distance(distances, at, NAN, rounding);
        }
    }
}
