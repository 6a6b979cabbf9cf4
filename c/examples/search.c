// Lists the devices, and finds the two nearest points to each of two queries.

#include <clknn.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 4, QUERIES = 2, COLUMNS = 2, K = 2 };

static void check(clknn_status status) {
    if (status != CLKNN_OK) {
        fprintf(stderr, "error: %s\n", clknn_last_error());
        exit(EXIT_FAILURE);
    }
}

static void list_devices(void) {
    size_t count;
    check(clknn_device_count(&count));
    for (size_t position = 0; position < count; position++) {
        const clknn_device *device;
        check(clknn_device_describe(position, &device));
        printf("device %s: %s\n", device->selector, device->name);
    }
}

int main(void) {
    const float point_values[POINTS][COLUMNS] = {{0, 0}, {3, 4}, {6, 8}, {0, 1}};
    const float query_values[QUERIES][COLUMNS] = {{0, 0}, {6, 8}};
    uint32_t indices[QUERIES * K];
    double distances[QUERIES * K];
    clknn_engine *engine;
    clknn_points *points, *queries;
    clknn_index *index;

    list_devices();
    check(clknn_engine_create(NULL, 0, &engine));
    check(clknn_points_from_host(point_values, CLKNN_F32, POINTS, COLUMNS, &points));
    check(clknn_points_from_host(query_values, CLKNN_F32, QUERIES, COLUMNS, &queries));
    check(clknn_index_build(engine, points, "euclidean", &index));
    check(clknn_search(index, queries, K, NULL, indices, distances));

    for (int at = 0; at < QUERIES * K; at++) {
        printf("query %d: point %u at %g\n", at / K, (unsigned)indices[at], distances[at]);
    }

    clknn_index_release(index);
    clknn_points_release(queries);
    clknn_points_release(points);
    clknn_engine_release(engine);
    return EXIT_SUCCESS;
}
