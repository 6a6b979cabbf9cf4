// The calls that take the caller's queue and buffers, with good input and bad.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>

#include "expect.h"

static cl_mem buffer_of(cl_context context, size_t bytes, void *values) {
    cl_mem buffer = clCreateBuffer(context, values ? CL_MEM_COPY_HOST_PTR : 0, bytes, values, NULL);
    EXPECT(buffer);
    return buffer;
}

static cl_uint references_to(cl_mem buffer) {
    cl_uint count;
    EXPECT(!clGetMemObjectInfo(buffer, CL_MEM_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

static void read_buffer(cl_command_queue queue, cl_mem buffer, size_t bytes, void *to) {
    EXPECT(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, to, 0, NULL, NULL));
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    EXPECT(!clGetPlatformIDs(1, &platform, NULL));
    EXPECT(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

    float four_points[] = {0, 0, 3, 4, 6, 8, 0, 1};
    uint32_t found[4];
    double how_far[4];
    cl_mem values = buffer_of(context, sizeof four_points, four_points);
    cl_mem indices = buffer_of(context, sizeof found, NULL);
    cl_mem distances = buffer_of(context, sizeof how_far, NULL);

    clknn_engine *engine, *other_engine;
    clknn_points *points, *queries;
    clknn_index *index;
    REFUSED(clknn_engine_from_queue(queue, 1, &engine), "limit");
    REFUSED(clknn_engine_create("cpu", 1, &engine), "limit");
    SUCCEEDS(clknn_engine_from_queue(queue, 0, &engine));
    SUCCEEDS(clknn_engine_create("host", 0, &other_engine));

    REFUSED(clknn_points_from_buffer(NULL, values, CLKNN_F32, 4, 2, &points), "`engine` is null");
    REFUSED(clknn_points_from_buffer(engine, NULL, CLKNN_F32, 4, 2, &points), "`buffer` is null");
    REFUSED(clknn_points_from_buffer(engine, values, 9, 4, 2, &points), "`element_type` is 9");
    REFUSED(clknn_points_from_buffer(engine, values, CLKNN_F64, 4, 2, &points), "too short");
    REFUSED(clknn_points_from_buffer(engine, values, CLKNN_F32, 4, 0, &points), "0 dimensions");
    REFUSED(clknn_points_from_buffer(engine, values, CLKNN_F32, SIZE_MAX, 2, &points), "limit");
    FAILS(clknn_points_from_buffer(other_engine, values, CLKNN_F32, 4, 2, &points),
          CLKNN_WRONG_ENGINE, "clknn_engine_from_queue");
    EXPECT(references_to(values) == 1);

    SUCCEEDS(clknn_points_from_buffer(engine, values, CLKNN_F32, 4, 2, &points));
    SUCCEEDS(clknn_points_from_buffer(engine, values, CLKNN_F32, 2, 2, &queries));
    FAILS(clknn_index_build(other_engine, points, NULL, &index), CLKNN_WRONG_ENGINE, "engine");
    SUCCEEDS(clknn_index_build(engine, points, NULL, &index));

    REFUSED(clknn_search_into_buffers(index, NULL, 2, NULL, indices, distances), "`queries`");
    REFUSED(clknn_search_into_buffers(index, queries, 2, NULL, NULL, distances), "`indices`");
    REFUSED(clknn_search_into_buffers(index, queries, 2, NULL, indices, NULL), "`distances`");
    REFUSED(clknn_search_into_buffers(index, queries, 3, NULL, indices, distances), "too short");
    REFUSED(clknn_search_into_buffers(index, queries, 2, NULL, values, distances), "overlaps");
    REFUSED(clknn_graph_into_buffers(index, SIZE_MAX, NULL, indices, distances), "k is");
    REFUSED(clknn_graph_into_buffers(NULL, 1, NULL, indices, distances), "`index`");

    clknn_options *options;
    SUCCEEDS(clknn_options_create(&options));
    SUCCEEDS(clknn_options_set_max_distance(options, 2));
    SUCCEEDS(clknn_search_into_buffers(index, queries, 2, options, indices, distances));
    read_buffer(queue, indices, sizeof found, found);
    read_buffer(queue, distances, sizeof how_far, how_far);
    HOLDS(found, uint32_t, 0, 3, 1, CLKNN_NO_MATCH);
    HOLDS(how_far, double, 0, 1, 0, INFINITY);

    SUCCEEDS(clknn_search(index, queries, 2, NULL, found, how_far));
    HOLDS(found, uint32_t, 0, 3, 1, 3);

    clknn_points *on_host;
    SUCCEEDS(clknn_points_from_host(four_points + 4, CLKNN_F32, 2, 2, &on_host));
    SUCCEEDS(clknn_search_into_buffers(index, on_host, 2, NULL, indices, distances));
    read_buffer(queue, indices, sizeof found, found);
    HOLDS(found, uint32_t, 2, 1, 3, 0);

    clknn_points_release(on_host);
    clknn_options_release(options);
    clknn_index_release(index);
    clknn_points_release(queries);
    clknn_points_release(points);
    clknn_engine_release(other_engine);
    clknn_engine_release(engine);
    return EXIT_SUCCESS;
}
