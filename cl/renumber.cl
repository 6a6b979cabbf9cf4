// Makes indices count from the start of their cloud, among clouds of `size` rows.
kernel void renumber(global uint *indices, ulong first, ulong end, uint size) {
    const ulong at = first + get_global_id(0);
    if (at < end && indices[at] != UINT_MAX) indices[at] %= size;
}
