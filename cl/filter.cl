// Puts a search's filters into the order of the packed points, where a scan can apply them.

// Copies the biases, with `never` for each point that the mask leaves out or that has `enough`
// earlier duplicates, and gathers the labels.
kernel void filter_points(global const uint4 *facts, global const uint *biases, global const Search *search,
                          global const uint *earlier_duplicates, global uint *filtered_biases,
                          global uint *labels, uint padded_count, uint has_duplicates, uint enough, uint never) {
    const uint position = get_global_id(0);
    if (position >= padded_count) return;
    const uint row = facts[position].w;
    const bool is_needed =
        row != NO_ROW && passes_mask(search, row) && !(has_duplicates && earlier_duplicates[row] >= enough);
    filtered_biases[position] = is_needed ? biases[position] : never;
    const uint labels_at = scanned_labels(search)->points_at;
    if (labels_at) labels[position] = is_needed ? table(search, labels_at)[row] : 0;
}
