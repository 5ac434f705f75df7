/* The PHOENIX authors' saddle weights give PyTorch's outputs, through the commands that users run. */
#include "common/formats/table.h"
#include "common/kernels/kernels.h"
#include "common/tasks/melt_pool/saddle_file.h"
#include "tests/support/testing.h"

#include <math.h>

enum { FRAMES = 1180, INPUTS = 16, OUTPUTS = 5 };

static float expected[FRAMES][INPUTS + OUTPUTS];

/* The rows below the header, from column `first` on. */
static void read_numbers(const char *path, size_t first, size_t width, float *values) {
    g_autoptr(Table) table = table_open(path, nullptr);
    assert_int_equal(table_next(table, nullptr), TABLE_ROW);
    for (size_t frame = 0; frame < FRAMES; frame++) {
        assert_int_equal(table_next(table, nullptr), TABLE_ROW);
        for (size_t i = 0; i < width; i++)
            *values++ = (float)g_ascii_strtod(table_text(table, first + i), nullptr);
    }
    assert_int_equal(table_next(table, nullptr), TABLE_NO_ROW);
}

static int read_expected(void **) {
    read_numbers(test_data("phoenix/expected/cbn-bpnn.csv"), 0, INPUTS + OUTPUTS, expected[0]);
    return 0;
}

static void imported_weights_match_pytorch_on_every_kernel_set(void **) {
    g_autoptr(GString) text = g_string_new(nullptr);
    for (size_t frame = 0; frame < FRAMES; frame++)
        for (size_t i = 0; i < INPUTS; i++)
            g_string_append_printf(text, "%f%c", expected[frame][i], i + 1 < INPUTS ? ',' : '\n');
    const char *inputs = scratch_file("scaled.csv", text->str);
    const char *model = scratch("unscaled.model");
    run_successfully("weldloop", "import", "saddle", test_data("phoenix/weights/cbn-bpnn.safetensors"),
                     "--unscaled", "-o", model);
    for (size_t set = 0; kernels_available(set); set++) {
        g_setenv("WELDLOOP_KERNELS", kernels_available(set)->name, TRUE);
        static float found[FRAMES][OUTPUTS];
        read_numbers(scratch_file("found.csv", run_successfully("weldloop", "predict", "-m", model, inputs)),
                     1, OUTPUTS, found[0]);
        double worst = 0;
        for (size_t frame = 0; frame < FRAMES; frame++) {
            assert_all_near(found[frame], expected[frame] + INPUTS, OUTPUTS, 1e-4);
            for (size_t i = 0; i < OUTPUTS; i++)
                worst = fmax(worst, fabsf(found[frame][i] - expected[frame][INPUTS + i]));
        }
        print_message("%s: largest difference %g\n", kernels_available(set)->name, worst);
    }
}

static void scaling_from_the_recordings_is_the_authors_own(void **) {
    char *paths[] = {(char *)test_data("phoenix/saddle"), nullptr};
    run_successfully("weldloop", "import", "saddle", test_data("phoenix/weights/cbn-bpnn.safetensors"),
                     "--scale-from", paths[0], "-o", scratch("scaled.model"));
    g_autoptr(Saddle) saddle = saddle_read_file(scratch("scaled.model"), nullptr);
    g_autoptr(GPtrArray) welds = saddle_read_welds(paths, saddle->config, INPUTS_ALL, nullptr);
    const PartScaling *xray = &saddle->scaling.parts[SADDLE_XRAY];
    size_t row = 0;
    for (size_t w = 0; w < welds->len; w++) {
        const Weld *weld = welds->pdata[w];
        for (size_t i = 0; i < weld->frame_count; i++) {
            Frame frame = weld_frame(weld, i);
            float found[MAX_FEATURES];
            saddle_estimate(saddle, &frame, found);
            for (size_t output = 0; output < OUTPUTS; output++)
                found[output] = (found[output] - xray->median[output]) / xray->spread[output];
            assert_all_near(found, expected[row++] + INPUTS, OUTPUTS, 1e-4);
        }
    }
    assert_int_equal(row, FRAMES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(imported_weights_match_pytorch_on_every_kernel_set),
        cmocka_unit_test(scaling_from_the_recordings_is_the_authors_own),
    };
    return test_data("phoenix") ? cmocka_run_group_tests(tests, read_expected, nullptr) : EXIT_SKIPPED;
}
