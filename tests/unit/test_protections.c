/* ./run bench protections is too slow for every change, so this keeps its table true to the source. */
#include "common/base/files.h"
#include "tests/support/protections.h"
#include "tests/support/testing.h"

static void each_protection_is_found_once_in_its_file(void **) {
    for (const Protection *protection = protections; protection->row; protection++) {
        g_autofree char *text = nullptr;
        assert_succeeds(text = file_read_text(format(SOURCE_DIR "/%s", protection->file), &error));
        g_auto(GStrv) parts = g_strsplit(text, protection->with, -1);
        if (g_strv_length(parts) != 2)
            fail_msg("%s does not hold this once: %s", protection->file, protection->with);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_protection_is_found_once_in_its_file),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
