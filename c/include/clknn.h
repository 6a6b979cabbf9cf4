// clknn: exact k-nearest-neighbour search on any OpenCL device. docs/c.md is the manual.
//
// A call that fails returns a status other than CLKNN_OK, and clknn_last_error() says why. A call
// that makes a handle writes it through its last argument, or writes NULL there if it fails.
//
// `.ci/c header` generates this file from c/src. Do not edit it.

#ifndef CLKNN_H
#define CLKNN_H

#include <stddef.h>
#include <stdint.h>

// OpenCL's cl_command_queue and cl_mem point to these, so this file needs none of its headers.
struct _cl_command_queue;
struct _cl_mem;

// The index that fills the rest of a row with fewer than k matches. Its distance is infinite.
#define CLKNN_NO_MATCH 4294967295

// One or more opened devices, with their compiled kernels. Any number of threads may use it.
typedef struct clknn_engine clknn_engine;

// Points that are ready to be searched, by any number of threads at once.
typedef struct clknn_index clknn_index;

// The points within a radius of each query: nearest first, and ties by lower index.
typedef struct clknn_matches clknn_matches;

// Options for any number of searches. Do not change it while a search is using it.
typedef struct clknn_options clknn_options;

// Points or queries, one to a row. It refers to your values, and is not a copy of them.
typedef struct clknn_points clknn_points;

// How a call went. Later versions may add statuses, and each but CLKNN_OK is a failure.
typedef int32_t clknn_status;

// A device, as clknn_device_describe shows it. Later versions may add fields at its end.
typedef struct {
    // What clknn_engine_create takes to open this device and no other.
    const char *selector;
    // The product's name.
    const char *name;
    // The name of the OpenCL platform that offers it.
    const char *platform;
    // Its class, as `clknn devices` prints it.
    const char *kind;
    // Why it cannot be searched on, or NULL if it can.
    const char *unusable_reason;
    // Its memory in bytes, or 0 if that is not known.
    uint64_t memory;
} clknn_device;

// The type of a coordinate.
typedef int32_t clknn_element_type;

// float
#define CLKNN_F32 1

// double
#define CLKNN_F64 2

// An IEEE 754 half, such as cl_half.
#define CLKNN_F16 3

// uint8_t, which is eight bits under the metrics "hamming" and "jaccard".
#define CLKNN_U8 4

// int8_t
#define CLKNN_I8 5

// The call succeeded.
#define CLKNN_OK 0

// A pointer, a shape, a value, a name or k breaks the contract or a stated limit.
#define CLKNN_INVALID_INPUT 1

// The selector matches no usable device, or more than one.
#define CLKNN_NO_DEVICE 2

// A buffer or points belong to another engine or another OpenCL context.
#define CLKNN_WRONG_ENGINE 3

// The device cannot do what was asked.
#define CLKNN_UNSUPPORTED 4

// The device, the host or the memory limit has too little room.
#define CLKNN_OUT_OF_MEMORY 5

// The OpenCL driver failed.
#define CLKNN_DRIVER_FAILED 6

// A fault in clknn itself. Please report it.
#define CLKNN_INTERNAL_ERROR 7

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *clknn_version(void);

// Counts the devices. They are every OpenCL device and then the host, so there is at least one.
clknn_status clknn_device_count(size_t *count);

// Points `device` at the description of the device at this position in the list, from 0.
//
// The library owns the description, which lasts as long as the process.
clknn_status clknn_device_describe(size_t position, const clknn_device **device);

// Opens the devices that a selector names, such as "auto", "gpu" or "host".
//
// A NULL selector means the variable CLKNN_DEVICE, or else "auto". `memory_limit` is the most
// bytes to use on each device, or 0 for the default.
clknn_status clknn_engine_create(const char *selector,
                                 uint64_t memory_limit,
                                 clknn_engine **engine);

// Makes an engine on the device and in the context of your cl_command_queue, which it retains.
//
// Only such an engine can use your buffers. They do not count towards `memory_limit`.
clknn_status clknn_engine_from_queue(struct _cl_command_queue *queue,
                                     uint64_t memory_limit,
                                     clknn_engine **engine);

// Releases an engine, or does nothing for NULL. Its points and indexes stay usable.
clknn_status clknn_engine_release(clknn_engine *engine);

// Checks the points and moves them to the engine's devices.
//
// `metric` is a name such as "cosine", or NULL for "euclidean".
clknn_status clknn_index_build(const clknn_engine *engine,
                               const clknn_points *points,
                               const char *metric,
                               clknn_index **index);

// Like clknn_index_build, in a box that wraps around.
//
// `lengths` has one for each of the `columns`. A column's values must lie from 0 to its length, and a
// column of length 0 does not wrap.
clknn_status clknn_index_build_in_box(const clknn_engine *engine,
                                      const clknn_points *points,
                                      const char *metric,
                                      const double *lengths,
                                      size_t columns,
                                      clknn_index **index);

// Releases an index, or does nothing for NULL.
clknn_status clknn_index_release(clknn_index *index);

// Makes options that leave a search as it is without them.
clknn_status clknn_options_create(clknn_options **options);

// Leaves out points that are farther than this, in the metric's own unit.
clknn_status clknn_options_set_max_distance(clknn_options *options, double distance);

// Searches only the points whose byte in `allowed` is not 0. It copies the bytes.
//
// `count` must be the number of points in the index that is searched.
clknn_status clknn_options_set_filter(clknn_options *options, const uint8_t *allowed, size_t count);

// Releases options, or does nothing for NULL.
clknn_status clknn_options_release(clknn_options *options);

// Takes `rows` x `columns` values in your memory, which lie row after row, as points or queries.
//
// The values must stay there unchanged until you release the points. An index copies what it needs.
clknn_status clknn_points_from_host(const void *values,
                                    clknn_element_type element_type,
                                    size_t rows,
                                    size_t columns,
                                    clknn_points **points);

// Like clknn_points_from_host, for rows that start `stride` bytes apart, as in an array of structs.
clknn_status clknn_points_from_host_strided(const void *values,
                                            clknn_element_type element_type,
                                            size_t rows,
                                            size_t columns,
                                            size_t stride,
                                            clknn_points **points);

// Takes the first `rows` x `columns` values of your cl_mem, which it retains, as points or queries.
//
// The engine must come from clknn_engine_from_queue, and this waits for every command on that
// queue. An index shares the buffer. Do not write to these rows until you have released the
// points and every index that was built from them.
clknn_status clknn_points_from_buffer(const clknn_engine *engine,
                                      struct _cl_mem *buffer,
                                      clknn_element_type element_type,
                                      size_t rows,
                                      size_t columns,
                                      clknn_points **points);

// Makes the points a batch, in which cloud i is the rows from `offsets[i]` to before `offsets[i + 1]`.
//
// It copies `clouds` + 1 offsets. Each cloud of queries is searched in its own cloud of points, and
// indices are still rows of the whole.
clknn_status clknn_points_set_clouds(clknn_points *points,
                                     const size_t *offsets,
                                     size_t clouds);

// Releases points, or does nothing for NULL. An index that was built from them stays usable.
clknn_status clknn_points_release(clknn_points *points);

// Finds all the points within `radius` of each query, the edge included. `options` may be NULL.
clknn_status clknn_radius(const clknn_index *index,
                          const clknn_points *queries,
                          double radius,
                          const clknn_options *options,
                          clknn_matches **matches);

// Like clknn_radius, with the index's own points as the queries. Each leaves itself out.
clknn_status clknn_radius_graph(const clknn_index *index,
                                double radius,
                                const clknn_options *options,
                                clknn_matches **matches);

// Gives the arrays of the matches, which are valid until those are released.
//
// Those of query i are at the positions from `offsets[i]` to before `offsets[i + 1]` of `indices` and
// `distances`.
clknn_status clknn_matches_view(const clknn_matches *matches,
                                const size_t **offsets,
                                const size_t **indices,
                                const double **distances);

// Releases matches, or does nothing for NULL.
clknn_status clknn_matches_release(clknn_matches *matches);

// Writes the number of the points within `radius` of each query, without listing them.
clknn_status clknn_count(const clknn_index *index,
                         const clknn_points *queries,
                         double radius,
                         const clknn_options *options,
                         size_t *counts);

// Like clknn_count, with the index's own points as the queries. Each leaves itself out.
clknn_status clknn_count_graph(const clknn_index *index,
                               double radius,
                               const clknn_options *options,
                               size_t *counts);

// Finds the k nearest points to each query. `options` may be NULL.
//
// `indices` and `distances` each get a row of k values for each query: nearest first, and ties by
// lower index. They are left as they were if the call fails.
clknn_status clknn_search(const clknn_index *index,
                          const clknn_points *queries,
                          size_t k,
                          const clknn_options *options,
                          uint32_t *indices,
                          double *distances);

// Like clknn_search, with the index's own points as the queries. Each leaves itself out.
clknn_status clknn_graph(const clknn_index *index,
                         size_t k,
                         const clknn_options *options,
                         uint32_t *indices,
                         double *distances);

// Like clknn_search, but writes to the start of two cl_mem, as uint32_t and as double.
//
// The index's engine must come from clknn_engine_from_queue. This waits for every command on that
// queue, and returns once the results are written. If the driver fails, some rows may be written.
clknn_status clknn_search_into_buffers(const clknn_index *index,
                                       const clknn_points *queries,
                                       size_t k,
                                       const clknn_options *options,
                                       struct _cl_mem *indices,
                                       struct _cl_mem *distances);

// Like clknn_graph, but writes to two cl_mem as clknn_search_into_buffers does.
clknn_status clknn_graph_into_buffers(const clknn_index *index,
                                      size_t k,
                                      const clknn_options *options,
                                      struct _cl_mem *indices,
                                      struct _cl_mem *distances);

// The message of the latest call that failed on this thread, in UTF-8, or "" if none has.
//
// It is valid until another call fails on this thread, or the thread ends.
const char *clknn_last_error(void);

#ifdef __cplusplus
} // extern "C"
#endif // __cplusplus

#endif /* CLKNN_H */
