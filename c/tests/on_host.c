// The calls that need no OpenCL, with good input and bad.

#include <math.h>

#include "expect.h"

static const float four_points[] = {0, 0, 3, 4, 6, 8, 0, 1};
static uint32_t indices[8];
static double distances[8];

static clknn_points *points_of(const void *values, clknn_element_type type, size_t rows,
                               size_t columns) {
    clknn_points *points;
    SUCCEEDS(clknn_points_from_host(values, type, rows, columns, &points));
    return points;
}

// The engine and the points are released, and the values overwritten, before the index is used.
static clknn_index *index_of_four_points(const char *metric) {
    static float values[8];
    memcpy(values, four_points, sizeof values);
    clknn_engine *engine;
    clknn_index *index;
    clknn_points *points = points_of(values, CLKNN_F32, 4, 2);
    SUCCEEDS(clknn_engine_create("host", 0, &engine));
    SUCCEEDS(clknn_index_build(engine, points, metric, &index));
    SUCCEEDS(clknn_points_release(points));
    SUCCEEDS(clknn_engine_release(engine));
    memset(values, 0, sizeof values);
    return index;
}

static void the_last_device_is_the_host(void) {
    size_t count;
    const clknn_device *device;
    SUCCEEDS(clknn_device_count(&count));
    SUCCEEDS(clknn_device_describe(count - 1, &device));
    EXPECT(!strcmp(device->selector, "host") && !strcmp(device->kind, "host"));
    EXPECT(*device->name && *device->platform && !device->unusable_reason && device->memory);
    REFUSED(clknn_device_describe(count, &device), "`position`");
    EXPECT(!device);
    REFUSED(clknn_device_describe(0, NULL), "`device` is null");
    REFUSED(clknn_device_count(NULL), "`count` is null");
}

static void each_type_of_element_is_read_as_itself(void) {
    const struct {
        clknn_element_type type;
        const void *query;
        double distance;
    } cases[] = {
        {CLKNN_F32, (float[]){-1.5f, 0}, 1.5},   {CLKNN_F64, (double[]){-0.1, 0}, 0.1},
        {CLKNN_F16, (uint16_t[]){0xc000, 0}, 2}, {CLKNN_U8, (uint8_t[]){253, 8}, 247},
        {CLKNN_I8, (int8_t[]){-3, 0}, 3},
    };
    clknn_index *index = index_of_four_points("manhattan");
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        clknn_points *query = points_of(cases[at].query, cases[at].type, 1, 2);
        SUCCEEDS(clknn_search(index, query, 1, NULL, indices, distances));
        EXPECT(distances[0] == cases[at].distance);
        clknn_points_release(query);
    }
    clknn_index_release(index);
}

static void options_shorten_rows(void) {
    clknn_index *index = index_of_four_points(NULL);
    clknn_options *options;
    SUCCEEDS(clknn_options_create(&options));
    SUCCEEDS(clknn_graph(index, 1, options, indices, distances));
    HOLDS(indices, uint32_t, 3, 3, 1, 0);

    SUCCEEDS(clknn_options_set_filter(options, (uint8_t[]){1, 255, 2, 0}, 4));
    SUCCEEDS(clknn_graph(index, 1, options, indices, distances));
    HOLDS(indices, uint32_t, 1, 0, 1, 0);
    HOLDS(distances, double, 5, 5, 5, 1);

    SUCCEEDS(clknn_options_set_max_distance(options, 1));
    SUCCEEDS(clknn_graph(index, 1, options, indices, distances));
    HOLDS(indices, uint32_t, CLKNN_NO_MATCH, CLKNN_NO_MATCH, CLKNN_NO_MATCH, 0);
    HOLDS(distances, double, INFINITY, INFINITY, INFINITY, 1);

    SUCCEEDS(clknn_options_set_filter(options, (uint8_t[]){1, 1}, 2));
    REFUSED(clknn_graph(index, 1, options, indices, distances), "2 entries in the mask");
    SUCCEEDS(clknn_options_set_max_distance(options, NAN));
    REFUSED(clknn_graph(index, 1, options, indices, distances), "NaN");
    REFUSED(clknn_options_set_filter(options, NULL, 4), "`allowed` is null");
    REFUSED(clknn_options_set_filter(options, (uint8_t[]){1}, SIZE_MAX), "overflows");
    REFUSED(clknn_options_set_filter(options, (uint8_t[]){1}, SIZE_MAX / 4), "limit");
    REFUSED(clknn_options_set_filter(NULL, (uint8_t[]){1}, 1), "`options` is null");
    REFUSED(clknn_options_set_max_distance(NULL, 1), "`options` is null");
    REFUSED(clknn_options_create(NULL), "`options` is null");
    clknn_options_release(options);
    clknn_index_release(index);
}

static void bad_points_are_refused(void) {
    const float *values = four_points;
    clknn_points *good = points_of(values, CLKNN_F32, 4, 2), *points = good;
    REFUSED(clknn_points_from_host(NULL, CLKNN_F32, 4, 2, &points), "`values` is null");
    EXPECT(!points);
    REFUSED(clknn_points_from_host(values, CLKNN_F32, 4, 2, NULL), "`points` is null");
    REFUSED(clknn_points_from_host(values, 0, 4, 2, &points), "`element_type` is 0");
    REFUSED(clknn_points_from_host(values, CLKNN_F32, 4, 0, &points), "0 dimensions");
    REFUSED(clknn_points_from_host(values, CLKNN_F32, 0, SIZE_MAX, &points), "dimensions");
    REFUSED(clknn_points_from_host(values, CLKNN_F32, SIZE_MAX, 2, &points), "overflows");
    REFUSED(clknn_points_from_host(values, CLKNN_F32, SIZE_MAX / 4, 1, &points), "overflows");
    REFUSED(clknn_points_from_host(values, CLKNN_U8, SIZE_MAX / 4, 1, &points), "limit");
    REFUSED(clknn_points_from_host((const char *)values + 1, CLKNN_F32, 1, 2, &points),
            "misaligned");
    clknn_points_release(good);
}

static void bad_engines_and_indexes_are_refused(void) {
    clknn_engine *engine;
    clknn_index *index;
    REFUSED(clknn_engine_create("host", 0, NULL), "`engine` is null");
    REFUSED(clknn_engine_create("\xff", 0, &engine), "not a device selector");
    FAILS(clknn_engine_create("name:absent", 0, &engine), CLKNN_NO_DEVICE, "absent");
    REFUSED(clknn_engine_from_queue(NULL, 0, &engine), "`queue` is null");
    SUCCEEDS(clknn_engine_create("host", 0, &engine));

    clknn_points *good = points_of(four_points, CLKNN_F32, 4, 2);
    clknn_points *none = points_of(NULL, CLKNN_F32, 0, 2);
    const float with_nan[] = {0, NAN};
    clknn_points *not_finite = points_of(with_nan, CLKNN_F32, 1, 2);
    REFUSED(clknn_index_build(NULL, good, NULL, &index), "`engine` is null");
    REFUSED(clknn_index_build(engine, NULL, NULL, &index), "`points` is null");
    REFUSED(clknn_index_build(engine, good, NULL, NULL), "`index` is null");
    REFUSED(clknn_index_build(engine, good, "nearness", &index), "not a metric");
    REFUSED(clknn_index_build(engine, none, NULL, &index), "0 points");
    REFUSED(clknn_index_build(engine, not_finite, NULL, &index), "row 0, column 1");
    clknn_points_release(not_finite);
    clknn_points_release(none);
    clknn_points_release(good);
    clknn_engine_release(engine);
}

static void a_bad_search_writes_nothing(void) {
    clknn_index *index = index_of_four_points(NULL);
    clknn_points *queries = points_of(four_points, CLKNN_F32, 2, 2);
    clknn_points *wide = points_of(four_points, CLKNN_F32, 2, 4);
    clknn_points *none = points_of(NULL, CLKNN_F32, 0, 2);
    indices[0] = 77;
    REFUSED(clknn_search(NULL, queries, 1, NULL, indices, distances), "`index` is null");
    REFUSED(clknn_search(index, NULL, 1, NULL, indices, distances), "`queries` is null");
    REFUSED(clknn_search(index, queries, 1, NULL, NULL, distances), "`indices` is null");
    REFUSED(clknn_search(index, queries, 1, NULL, indices, NULL), "`distances` is null");
    REFUSED(clknn_search(index, queries, 0, NULL, indices, distances), "k is 0");
    REFUSED(clknn_search(index, queries, 5, NULL, indices, distances), "k is 5");
    REFUSED(clknn_search(index, queries, SIZE_MAX, NULL, indices, distances), "overflows");
    REFUSED(clknn_search(index, wide, 1, NULL, indices, distances), "4 dimensions");
    REFUSED(clknn_graph(NULL, 1, NULL, indices, distances), "`index` is null");
    SUCCEEDS(clknn_search(index, none, 1, NULL, NULL, NULL));
    EXPECT(indices[0] == 77);
    clknn_points_release(none);
    clknn_points_release(wide);
    clknn_points_release(queries);
    clknn_index_release(index);
}

static void radii_list_and_count(void) {
    clknn_index *index = index_of_four_points(NULL);
    clknn_points *queries = points_of(four_points, CLKNN_F32, 2, 2);
    clknn_matches *matches;
    const size_t *offsets, *found;
    const double *lengths;
    size_t counts[4];
    SUCCEEDS(clknn_radius(index, queries, 4.5, NULL, &matches));
    SUCCEEDS(clknn_matches_view(matches, &offsets, &found, &lengths));
    HOLDS(offsets, size_t, 0, 2, 4);
    HOLDS(found, size_t, 0, 3, 1, 3);
    HOLDS(lengths, double, 0, 1, 0);
    REFUSED(clknn_matches_view(matches, &offsets, NULL, &lengths), "`indices` is null");
    SUCCEEDS(clknn_matches_release(matches));
    SUCCEEDS(clknn_radius_graph(index, 1, NULL, &matches));
    SUCCEEDS(clknn_matches_view(matches, &offsets, &found, &lengths));
    HOLDS(offsets, size_t, 0, 1, 1, 1, 2);
    HOLDS(found, size_t, 3, 0);
    SUCCEEDS(clknn_matches_release(matches));

    SUCCEEDS(clknn_count(index, queries, 5, NULL, counts));
    HOLDS(counts, size_t, 3, 4);
    SUCCEEDS(clknn_count_graph(index, 5, NULL, counts));
    HOLDS(counts, size_t, 2, 3, 1, 2);
    REFUSED(clknn_count(index, queries, 5, NULL, NULL), "`counts` is null");
    REFUSED(clknn_radius(index, NULL, 1, NULL, &matches), "`queries` is null");
    REFUSED(clknn_radius_graph(index, NAN, NULL, &matches), "NaN");
    EXPECT(!matches);
    clknn_points_release(queries);
    clknn_index_release(index);
}

static void structs_in_clouds_and_in_a_box(void) {
    const struct {
        float x, y;
        float other[2];
    } structs[] = {{1, 0, {NAN, NAN}}, {9, 0, {NAN, NAN}}, {4, 0, {NAN, NAN}}, {6, 0, {NAN, NAN}}};
    clknn_engine *engine;
    clknn_points *points, *refused;
    clknn_index *index;
    SUCCEEDS(clknn_engine_create("host", 0, &engine));
    SUCCEEDS(clknn_points_from_host_strided(structs, CLKNN_F32, 4, 2, sizeof *structs, &points));
    SUCCEEDS(clknn_index_build_in_box(engine, points, NULL, (double[]){10, 0}, 2, &index));
    SUCCEEDS(clknn_search(index, points, 2, NULL, indices, distances));
    HOLDS(indices, uint32_t, 0, 1, 1, 0, 2, 3, 3, 2);
    HOLDS(distances, double, 0, 2, 0, 2);
    clknn_index_release(index);
    REFUSED(clknn_index_build_in_box(engine, points, NULL, (double[]){8, 0}, 2, &index), "row 1");
    REFUSED(clknn_index_build_in_box(engine, points, NULL, (double[]){10}, 1, &index), "box");

    SUCCEEDS(clknn_points_set_clouds(points, (size_t[]){0, 2, 4}, 2));
    SUCCEEDS(clknn_index_build(engine, points, NULL, &index));
    SUCCEEDS(clknn_graph(index, 1, NULL, indices, distances));
    HOLDS(distances, double, 8, 8, 2, 2);
    SUCCEEDS(clknn_search(index, points, 2, NULL, indices, distances));
    HOLDS(indices, uint32_t, 0, 1, 1, 0, 2, 3, 3, 2);
    clknn_index_release(index);
    SUCCEEDS(clknn_points_set_clouds(points, (size_t[]){0, 2, 5}, 2));
    REFUSED(clknn_index_build(engine, points, NULL, &index), "offsets");
    REFUSED(clknn_points_set_clouds(points, NULL, 2), "`offsets` is null");
    REFUSED(clknn_points_set_clouds(points, (size_t[]){0}, SIZE_MAX), "overflows");

    REFUSED(clknn_points_from_host_strided(structs, CLKNN_F32, 4, 2, 4, &refused), "`stride` is 4");
    REFUSED(clknn_points_from_host_strided(structs, CLKNN_F32, 4, 2, 10, &refused), "multiple of 4");
    REFUSED(clknn_points_from_host_strided(structs, CLKNN_F32, 4, 0, 16, &refused), "0 dimensions");
    REFUSED(clknn_points_from_host_strided(structs, CLKNN_U8, 4, 2, SIZE_MAX, &refused), "overflows");
    clknn_points_release(points);
    clknn_engine_release(engine);
}

int main(void) {
    EXPECT(!strcmp(clknn_last_error(), ""));
    EXPECT(!strcmp(clknn_version(), EXPECTED_VERSION));
    the_last_device_is_the_host();
    each_type_of_element_is_read_as_itself();
    options_shorten_rows();
    radii_list_and_count();
    structs_in_clouds_and_in_a_box();
    bad_points_are_refused();
    bad_engines_and_indexes_are_refused();
    a_bad_search_writes_nothing();
    SUCCEEDS(clknn_engine_release(NULL));
    SUCCEEDS(clknn_points_release(NULL));
    SUCCEEDS(clknn_index_release(NULL));
    SUCCEEDS(clknn_options_release(NULL));
    return EXIT_SUCCESS;
}
