// Checks that end the test at the first failure, and say where it was.

#include <clknn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                                     \
    do {                                                                                      \
        if (!(condition)) {                                                                   \
            fprintf(stderr, "%s:%d: expected %s\nthe last error is: %s\n", __FILE__, __LINE__, \
                    #condition, clknn_last_error());                                          \
            exit(EXIT_FAILURE);                                                               \
        }                                                                                     \
    } while (0)

#define SUCCEEDS(call) EXPECT((call) == CLKNN_OK)

#define FAILS(call, status, words) EXPECT((call) == (status) && strstr(clknn_last_error(), words))

#define REFUSED(call, words) FAILS(call, CLKNN_INVALID_INPUT, words)

// Compares the start of an array with the values that follow, bit for bit.
#define HOLDS(array, type, ...) \
    EXPECT(!memcmp(array, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})))
