// Lets a graph score each pair once. docs/bounds.md has the proof.
//
// A band of rows scans only itself and the rows that are still waiting. What it finds of those, it
// sends to their inboxes, and what earlier bands have found of its own rows, it takes from theirs.
//
//     select_candidates  ->  exchange_candidates  ->  fill_inboxes  ->  finish
//
// An inbox is a heap of at most `room` candidates, (lower bound, row), with the highest bound on
// top. It has each candidate sent to it whose bound is within its radius, which falls once it is full.

#define NO_LINK 0xffffffffu

// Candidates on their way to one inbox form a chain through `links`, so that none can be turned away.
typedef struct {
    uint last_link, count;
} Inbox;

kernel void empty_inboxes(global Inbox *inboxes, uint rows) {
    if (get_global_id(0) < rows) inboxes[get_global_id(0)] = (Inbox){NO_LINK, 0};
}

// One work-group serves each query, whose stretch of `list` has `room` to spare behind it. A link is
// (the link before it, the sender's row), and has the same place as its candidate has in `list`.
kernel void exchange_candidates(global Inbox *inboxes, global const uint2 *heaps, global const float *inbox_radii,
                                global uint2 *list, global uint2 *links, global uint4 *stretches, global float *radii,
                                global const uint *chunk_rows, uint chunk_start, uint room, uint first_wave) {
    local uint bins[RANK_SCRATCH];
    const uint slot = get_group_id(0), item = get_local_id(0), items = get_local_size(0);
    const uint row = row_in_chunk(chunk_rows, chunk_start, slot);
    const uint4 stretch = stretches[slot];
    // A query that has lost hits sends nothing. Later bands scan it instead.
    const bool is_complete = stretch.w;
    const uint sent = is_complete ? stretch.y : 0, received = is_complete ? inboxes[row].count : 0;

    for (uint at = stretch.x + item; at < stretch.x + sent; at += items) {
        const uint2 candidate = list[at];
        if (as_float(candidate.x) <= inbox_radii[candidate.y]) {
            links[at] = (uint2)(atomic_xchg(&inboxes[candidate.y].last_link, at), row);
        }
    }
    for (uint at = item; at < received; at += items) list[stretch.x + stretch.y + at] = heaps[(ulong)row * room + at];

    const uint length = stretch.y + received;
    const float pivot = value_at_rank((global const uint *)(list + stretch.x), 2, length, min(first_wave, length), bins);
    if (item == 0 && is_complete) {
        stretches[slot] = (uint4)(stretch.x, length, as_uint(pivot), 1);
        radii[slot] = inbox_radii[row];
    }
}

// No lower bound is negative, so these two compare the bounds' bits.
INLINE void add_to_heap(global uint2 *heap, uint count, uint2 candidate) {
    uint hole = count;
    for (; hole > 0 && heap[(hole - 1) / 2].x < candidate.x; hole = (hole - 1) / 2) heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = candidate;
}

INLINE void replace_top(global uint2 *heap, uint count, uint2 candidate) {
    uint hole = 0;
    for (uint child = 1; child < count; child = 2 * hole + 1) {
        child += heap[min(child + 1, count - 1)].x > heap[child].x;
        if (heap[child].x <= candidate.x) break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = candidate;
}

// One work-item serves each waiting row. They lie at these positions of the packed points.
kernel void fill_inboxes(global Inbox *inboxes, global uint2 *heaps, global float *inbox_radii,
                         global const uint2 *list, global const uint2 *links, global const uint4 *point_facts,
                         uint first_waiting, uint waiting, uint room) {
    if (get_global_id(0) >= waiting) return;
    const uint row = point_facts[first_waiting + get_global_id(0)].w;
    const Inbox inbox = inboxes[row];
    if (inbox.last_link == NO_LINK) return;

    global uint2 *heap = heaps + (ulong)row * room;
    uint count = inbox.count;
    for (uint at = inbox.last_link; at != NO_LINK; at = links[at].x) {
        const uint2 candidate = (uint2)(list[at].x, links[at].y);
        if (count < room) {
            add_to_heap(heap, count++, candidate);
        } else if (candidate.x < heap[0].x) {
            replace_top(heap, room, candidate);
        }
    }
    inboxes[row] = (Inbox){NO_LINK, count};
    if (count == room) inbox_radii[row] = nextafter(as_float(heap[0].x), -INFINITY);
}
