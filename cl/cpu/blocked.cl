// The blocking that CPU strategies share: wide vectors, no barriers, no local memory.
// scan.cl has the contract, and f32.cl or vnni.cl the arithmetic.
//
// One work-item takes a block of queries against a slice of the points. A tile of points stays in
// the cache while the block passes over it, QUERY_TILE queries at a time, in registers:
//
//                      VECTORS x 16 points
//                   +----+----+----+----+
//     QUERY_TILE    |    |    |    |    |   += one unit of a query * that unit of the points
//     queries       +----+----+----+----+
//
// Parameters
//   VECTORS, QUERY_TILE  the shape of the register tile
//   MAX_BLOCK            the most queries in a block

INLINE SCORES larger(SCORES a, SCORES b) { return a > b ? a : b; }

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void distance_scores(DISTANCE_PARAMETERS(SCORE, SCORE)) {
    const Share share = own_share(blocks, block_size, query_count, tiles);
    const uint first_query = share.first_query, query_end = share.query_end;
    global const SCORE *block = queries + (ulong)get_group_id(0) * block_size * units;
    // The cutoffs in the scores' own type. An overflowing query's is raised out of reach.
    SCORE bars[MAX_BLOCK];
    global SCORES *bests = (global SCORES *)found;

    for (uint query = first_query; query < query_end; query++) {
        counts[pocket_of(query)] = 0;
        if (sampling) {
            bests[pocket_of(query)] = LOWEST_SCORE;
        } else {
            bars[query - first_query] = score_from_cutoff(cutoffs[query]);
        }
    }

    for (uint tile = share.first_tile; tile < share.tile_end; tile++) {
        global const SCORES *columns = (global const SCORES *)points + (ulong)tile * units * VECTORS;
        for (uint passed = 0; passed < query_end - first_query; passed += QUERY_TILE) {
            global const SCORE *own = block + (ulong)passed * units;
            SCORES sums[QUERY_TILE][VECTORS];
#pragma unroll
            for (uint row = 0; row < QUERY_TILE; row++) {
#pragma unroll
                for (uint part = 0; part < VECTORS; part++) {
                    sums[row][part] = ((global const SCORES *)biases)[tile * VECTORS + part];
                }
            }

            for (size_t unit = 0; unit < units; unit++) {
#pragma unroll
                for (uint row = 0; row < QUERY_TILE; row++) {
                    const SCORES value = own[unit * QUERY_TILE + row];
#pragma unroll
                    for (uint part = 0; part < VECTORS; part++) {
                        sums[row][part] = multiply_add(sums[row][part], value, columns[unit * VECTORS + part]);
                    }
                }
            }

#pragma unroll
            for (uint row = 0; row < QUERY_TILE; row++) {
                const uint query = first_query + passed + row;
                if (query >= query_end) continue;
                const uint pocket = pocket_of(query);
#ifdef LABELS_ALLOW
#pragma unroll
                for (uint part = 0; part < VECTORS; part++) {
                    const uint16 labels = ((global const uint16 *)point_labels)[tile * VECTORS + part];
                    sums[row][part] = LABELS_ALLOW(labels, query_labels[query]) ? sums[row][part] : LOWEST_SCORE;
                }
#endif
                SCORES best = sums[row][0];
#pragma unroll
                for (uint part = 1; part < VECTORS; part++) best = larger(best, sums[row][part]);
                if (sampling) {
                    bests[pocket] = larger(bests[pocket], best);
                    continue;
                }

                const SCORE cutoff = bars[passed + row];
                if (!lanes_reaching(best, cutoff)) continue;
                union {
                    SCORES vectors[VECTORS];
                    SCORE each[VECTORS * 16];
                } scores;
                ulong reaching = 0;
#pragma unroll
                for (uint part = 0; part < VECTORS; part++) {
                    scores.vectors[part] = sums[row][part];
                    reaching |= (ulong)lanes_reaching(sums[row][part], cutoff) << (16 * part);
                }
                do {
                    const uint within = popcount(~reaching & (reaching - 1)), position = tile * VECTORS * 16 + within;
                    if (!write_hit(POCKETS, pocket, counts[pocket]++, (float)scores.each[within], position)) {
                        bars[passed + row] = score_from_cutoff(INFINITY);
                    }
                    reaching &= reaching - 1;
                } while (reaching);
            }
        }
    }

    for (uint query = first_query; sampling && query < query_end; query++) {
        ((global float16 *)found)[pocket_of(query)] = -convert_float16(bests[pocket_of(query)]);
    }
}
