// The `direct` strategy: plain f32 sums, one query to a work-item. scan.cl has the contract.
//
// A tile holds eight points, so a float8 is one coordinate of each. A block of queries is one tile.

kernel void distance_scores(DISTANCE_PARAMETERS(float, float8)) {
    const Share share = own_share(blocks, block_size, query_count, tiles);
    const uint query = share.first_query + get_local_id(0);
    if (query >= share.query_end) return;
    global const float *own = queries + (ulong)get_group_id(0) * units * block_size + get_local_id(0);

    float bar = initial_bar(cutoffs, query, share.query_end, sampling);
    uint hits = 0;
    for (uint tile = share.first_tile; tile < share.tile_end && hits <= POCKETS.room; tile++) {
        global const float8 *columns = (global const float8 *)points + (ulong)tile * units;
        float8 sums = biases[tile];
        for (uint column = 0; column < units; column++) {
            sums = ACCUMULATE(sums, own[column * block_size], columns[column]);
        }
#ifdef LABELS_ALLOW
        sums = LABELS_ALLOW(vload8(tile, point_labels), query_labels[query]) ? sums : -INFINITY;
#endif

        const float scores[8] = {sums.s0, sums.s1, sums.s2, sums.s3, sums.s4, sums.s5, sums.s6, sums.s7};
#pragma unroll
        for (uint within = 0; within < 8; within++) {
            if (scores[within] < bar) continue;
            if (sampling) {
                bar = scores[within];
            } else {
                write_hit(POCKETS, pocket_of(query), hits++, scores[within], tile * 8 + within);
            }
        }
    }

    if (sampling) {
        write_sample(found, query, 0, bar);
    } else {
        counts[pocket_of(query)] = hits;
    }
}
