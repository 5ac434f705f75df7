/* What every test uses: cmocka, scratch folders, our programs, and the optional recordings. */
#pragma once

#include "common/base/json.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* For a call that takes `&error`: asserts that it succeeds, or fails with `words` in its message. */
#define assert_succeeds(call)                                                                                \
    do {                                                                                                     \
        GError *error = nullptr;                                                                             \
        bool succeeded_ = (call);                                                                            \
        check_outcome(succeeded_, error, nullptr, __FILE__, __LINE__);                                       \
    } while (0)
#define assert_fails(call, words)                                                                            \
    do {                                                                                                     \
        GError *error = nullptr;                                                                             \
        bool succeeded_ = (call);                                                                            \
        check_outcome(succeeded_, error, words, __FILE__, __LINE__);                                         \
    } while (0)
#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)
/* Unlike cmocka's assert_float_equal(), this fails on NaN. */
#define assert_between(value, least, most) check_between(#value, value, least, most, __FILE__, __LINE__)

/* Each value is off by at most a margin in its own unit, or by a share of its size (of 1, if it is smaller).
 */
#define assert_all_within(found, expected, count, margin)                                                    \
    check_all_near(found, expected, count, margin, 0, __FILE__, __LINE__)
#define assert_all_near(found, expected, count, share)                                                       \
    check_all_near(found, expected, count, share, share, __FILE__, __LINE__)

void check_outcome(bool succeeded, GError *error, const char *words, const char *file, int line);
void check_contains(const char *text, const char *words, const char *file, int line);
void check_between(const char *name, double value, double least, double most, const char *file, int line);
void check_all_near(const float *found, const float *expected, size_t count, double margin, double share,
                    const char *file, int line);

/* Text that lives until the program ends. */
const char *format(const char *pattern, ...) G_GNUC_PRINTF(1, 2);

/* A path in a folder that is removed when the program ends. */
const char *scratch(const char *name);

/* Writes a file there, and returns its path. */
const char *scratch_file(const char *name, const char *content);

/* A path under WELDLOOP_TEST_DATA (by default ../shared/data), or NULL if it is not there. */
const char *test_data(const char *relative);

/* What a test program returns when it has no data, for CTest to report it as skipped. */
enum { EXIT_SKIPPED = 77 };

typedef struct {
    int status;
    const char *out;
    const char *err;
} Output;

/* Where one of our programs is: beside the tests, or in TEST_PROGRAMS, which names a sanitized build's. */
const char *program_folder(void);
const char *program_path(const char *name);

/* Runs one of our programs, or another from the PATH, to its end. */
#define run_program(...) run_arguments((const char *[]){__VA_ARGS__, nullptr})
Output run_arguments(const char *const *arguments);

/* The same, asserting that it succeeds. Returns its standard output. */
#define run_successfully(...) check_success(run_program(__VA_ARGS__), __FILE__, __LINE__)
const char *check_success(Output output, const char *file, int line);

/* The JSON on the last line of the text. */
json_t *last_line_json(const char *text);
