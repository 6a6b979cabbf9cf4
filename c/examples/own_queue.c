// Makes points with a kernel of its own, and has clknn find each one's nearest other point. The
// points and the results stay in this program's buffers.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <clknn.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 4, COLUMNS = 2, K = 1 };

static const char *source = "kernel void spread(global float2 *points) {"
                            "    int row = get_global_id(0);"
                            "    points[row] = (float2)(3.0f, 4.0f) * (float)(row * row);"
                            "}";

static void check(clknn_status status) {
    if (status != CLKNN_OK) {
        fprintf(stderr, "error: %s\n", clknn_last_error());
        exit(EXIT_FAILURE);
    }
}

static void check_opencl(cl_int status) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "error: OpenCL gave the status %d\n", status);
        exit(EXIT_FAILURE);
    }
}

static cl_mem new_buffer(cl_context context, size_t bytes) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    check_opencl(status);
    return buffer;
}

static void enqueue_spread(cl_context context, cl_command_queue queue, cl_mem values) {
    const size_t rows = POINTS;
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check_opencl(status);
    check_opencl(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "spread", &status);
    check_opencl(status);
    check_opencl(clSetKernelArg(kernel, 0, sizeof values, &values));
    check_opencl(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &rows, NULL, 0, NULL, NULL));
    clReleaseKernel(kernel);
    clReleaseProgram(program);
}

static void find_graph(cl_command_queue queue, cl_mem values, cl_mem indices, cl_mem distances) {
    clknn_engine *engine;
    clknn_points *points;
    clknn_index *index;
    check(clknn_engine_from_queue(queue, 0, &engine));
    // This waits for the kernel that is on the queue.
    check(clknn_points_from_buffer(engine, values, CLKNN_F32, POINTS, COLUMNS, &points));
    check(clknn_index_build(engine, points, "euclidean", &index));
    check(clknn_graph_into_buffers(index, K, NULL, indices, distances));
    clknn_index_release(index);
    clknn_points_release(points);
    clknn_engine_release(engine);
}

static void read_buffer(cl_command_queue queue, cl_mem buffer, size_t bytes, void *to) {
    check_opencl(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, to, 0, NULL, NULL));
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check_opencl(clGetPlatformIDs(1, &platform, NULL));
    check_opencl(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check_opencl(status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check_opencl(status);

    uint32_t nearest[POINTS * K];
    double how_far[POINTS * K];
    cl_mem values = new_buffer(context, POINTS * COLUMNS * sizeof(float));
    cl_mem indices = new_buffer(context, sizeof nearest);
    cl_mem distances = new_buffer(context, sizeof how_far);

    enqueue_spread(context, queue, values);
    find_graph(queue, values, indices, distances);

    read_buffer(queue, indices, sizeof nearest, nearest);
    read_buffer(queue, distances, sizeof how_far, how_far);
    for (int at = 0; at < POINTS * K; at++) {
        printf("point %d: point %u at %g\n", at / K, (unsigned)nearest[at], how_far[at]);
    }

    clReleaseMemObject(distances);
    clReleaseMemObject(indices);
    clReleaseMemObject(values);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return EXIT_SUCCESS;
}
