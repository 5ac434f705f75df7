/* The fuzz targets without the fuzzer: their seeds, all that it has ever found, and seeded changes. */
#include "common/base/files.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/target.h"

enum { CHANGES = 100 };

static void read_bytes(const Target *target, GBytes *input) {
    target_read(target, g_bytes_get_data(input, nullptr), g_bytes_get_size(input), nullptr);
}

static void read_findings(const Target *target) {
    g_autoptr(GPtrArray) paths =
        folder_list(format(SOURCE_DIR "/tests/fuzz/findings/%s", target->name), nullptr);
    for (size_t i = 0; paths && i < paths->len; i++) {
        g_autoptr(GBytes) input = file_read(paths->pdata[i], SIZE_MAX / 2, nullptr);
        read_bytes(target, input);
    }
}

static GBytes *changed(GBytes *seed, Random *random) {
    GString *text = g_string_new_len(g_bytes_get_data(seed, nullptr), (gssize)g_bytes_get_size(seed));
    size_t place = random_below(random, text->len), kind = random_below(random, 4);
    if (kind == 0)
        g_string_truncate(text, place);
    else if (kind == 1)
        text->str[place] = (char)random_below(random, 256);
    else
        mutate_text(text, random);
    return g_string_free_to_bytes(text);
}

static void reads_its_seeds_and_survives_bad_input(void **state) {
    const Target *target = *state;
    g_autoptr(GPtrArray) seeds = target_start(target);
    for (size_t i = 0; i < seeds->len; i++)
        assert_succeeds(target_read(target, g_bytes_get_data(seeds->pdata[i], nullptr),
                                    g_bytes_get_size(seeds->pdata[i]), &error));
    target_read(target, nullptr, 0, nullptr);
    read_findings(target);
    Random random = random_seeded(1);
    for (size_t i = 0; i < CHANGES; i++) {
        g_autoptr(GBytes) input = changed(seeds->pdata[random_below(&random, seeds->len)], &random);
        read_bytes(target, input);
    }
    if (target->stop)
        target->stop();
}

int main(void) {
    g_autoptr(GArray) tests = g_array_new(FALSE, FALSE, sizeof(struct CMUnitTest));
    for (const Target *const *target = targets; *target; target++) {
        struct CMUnitTest test = {(*target)->name, reads_its_seeds_and_survives_bad_input,
                                  .initial_state = (void *)*target};
        g_array_append_val(tests, test);
    }
    return _cmocka_run_group_tests("parsers", (struct CMUnitTest *)tests->data, tests->len, nullptr, nullptr);
}
