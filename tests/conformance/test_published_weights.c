/* The PHOENIX authors' weights give PyTorch's outputs, through the commands that users run. */
#include "common/base/files.h"
#include "common/kernels/kernels.h"
#include "tests/support/testing.h"

#include <math.h>

static double check_rows(const char *found_text, const char *expected_path) {
    g_autofree char *expected_text = file_read_text(expected_path, nullptr);
    g_auto(GStrv) expected = g_strsplit(expected_text, "\n", -1);
    g_auto(GStrv) found = g_strsplit(found_text, "\n", -1);
    assert_int_equal(g_strv_length(found), g_strv_length(expected));
    assert_string_equal(found[0], g_strchomp(expected[0]));
    double worst = 0;
    for (size_t row = 1; *expected[row]; row++) {
        g_auto(GStrv) ours = g_strsplit(found[row], ",", -1);
        g_auto(GStrv) theirs = g_strsplit(expected[row], ",", -1);
        assert_string_equal(ours[0], theirs[0]);
        assert_string_equal(ours[1], theirs[1]);
        for (size_t column = 2; theirs[column]; column++)
            worst = fmax(
                worst, fabs(g_ascii_strtod(ours[column], nullptr) - g_ascii_strtod(theirs[column], nullptr)));
    }
    return worst;
}

static void imported_weights_match_pytorch_on_every_kernel_set(void **) {
    static const char *const welds[] = {"prior/a01", "prior/b01", "new/c01", "new/c02"};
    const char *model = scratch("published.model");
    run_successfully("weldloop", "import", "melt-pool", test_data("phoenix/weights/lstm-mlp.safetensors"),
                     "--unscaled", "-o", model);
    for (size_t set = 0; kernels_available(set); set++) {
        g_setenv("WELDLOOP_KERNELS", kernels_available(set)->name, TRUE);
        double worst = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(welds); i++) {
            const char *found =
                run_successfully("weldloop", "predict", "--model", model, "--scaling", "whole-file",
                                 test_data(format("phoenix/welds/%s.csv", welds[i])));
            worst = fmax(worst, check_rows(found, test_data(format("phoenix/expected/lstm-mlp-%s.csv",
                                                                   strchr(welds[i], '/') + 1))));
        }
        print_message("%s: largest difference %g\n", kernels_available(set)->name, worst);
        assert_between(worst, 0, 1e-4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(imported_weights_match_pytorch_on_every_kernel_set)};
    return test_data("phoenix") ? cmocka_run_group_tests(tests, nullptr, nullptr) : EXIT_SKIPPED;
}
