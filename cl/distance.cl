// The `direct` strategy: sums of squared f32 differences, one query to a work-item.
//
// A tile holds eight points, so a float8 is one coordinate of each. Queries are in tiles of
// QUERY_TILE. The score is minus half the squared distance. scan.cl has the contract.

kernel void distance_scores(DISTANCE_PARAMETERS(float, float)) {
    const uint query = get_global_id(0);
    if (query >= query_count) return;
    global const float *own = queries + (ulong)(query / QUERY_TILE) * units * QUERY_TILE + query % QUERY_TILE;

    float bar = initial_bar(cutoffs, query, query_count, sampling);
    uint hits = 0;
    const uint end = slice_end(tiles);
    for (uint tile = slice_start(tiles); tile < end; tile++) {
        global const float8 *columns = (global const float8 *)points + (ulong)tile * units;
        float8 squares = 0.0f;
        for (uint column = 0; column < units; column++) {
            const float8 difference = columns[column] - own[column * QUERY_TILE];
            squares += difference * difference;
        }

        float scores[8];
        vstore8(-0.5f * squares, 0, scores);
#pragma unroll
        for (uint within = 0; within < 8; within++) {
            const uint position = tile * 8 + within;
            if (scores[within] < bar || biases[position] == -INFINITY) continue;
            if (sampling) {
                bar = scores[within];
            } else {
                write_hit(found, segment_of(query), segment_room, hits++, scores[within], position);
            }
        }
    }

    if (sampling) {
        write_sample(found, query, 0, bar);
    } else {
        counts[segment_of(query)] = hits;
    }
}
