#include "common/base/random.h"
#include "common/base/text.h"
#include "common/formats/number.h"
#include "tests/support/testing.h"

#include <math.h>

static void expect_as_printf(float value) {
    char expected[32] = ",";
    if (!isnan(value))
        g_snprintf(expected, sizeof expected, ",%.9g", value);
    g_autoptr(GString) line = g_string_new(nullptr);
    text_append_floats(line, &value, 1);
    assert_string_equal(line->str, expected);
}

static void floats_are_written_as_printf_writes_them(void **) {
    const float odd[] = {0, -0.0f, NAN, INFINITY, -INFINITY, 1e-45f, 0.5f, 1048576.125f, 1048576.375f};
    for (size_t i = 0; i < G_N_ELEMENTS(odd); i++)
        expect_as_printf(odd[i]);
    for (int exponent = -6; exponent <= 10; exponent++) {
        float round = (float)pow(10, exponent);
        expect_as_printf(nextafterf(round, 0));
        expect_as_printf(-round);
        expect_as_printf(nextafterf(round, INFINITY));
    }
    Random random = random_seeded(1);
    for (int i = 0; i < 200000; i++)
        expect_as_printf((float)(random_normal(&random) * pow(10, random_between(&random, -6, 10))));
}

static void expect_as_strtod(const char *text) {
    char *end = nullptr;
    const double expected = g_ascii_strtod(text, &end);
    double found = 0;
    char mark = 0;
    assert_int_equal(number_parse(text, &found, &mark), end > text && !*end);
    if (end > text && !*end)
        assert_memory_equal(&found, &expected, sizeof found);
}

static void numbers_are_read_as_strtod_reads_them(void **) {
    const char *odd[] = {"",   "-",  ".",     "-.", "-0",  "5.",
                         ".5", "+1", "1.2.3", "1-", "1e3", "9007199254740993"};
    for (size_t i = 0; i < G_N_ELEMENTS(odd); i++)
        expect_as_strtod(odd[i]);
    Random random = random_seeded(1);
    for (int i = 0; i < 200000; i++) {
        char text[64];
        g_snprintf(text, sizeof text, "%.*f", i % 18,
                   random_normal(&random) * pow(10, random_between(&random, -6, 17)));
        expect_as_strtod(text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_are_written_as_printf_writes_them),
        cmocka_unit_test(numbers_are_read_as_strtod_reads_them),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
