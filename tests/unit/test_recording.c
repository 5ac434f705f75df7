#include "common/tasks/melt_pool/recording.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

#include <math.h>

static Config *config;

static int use_small_schema(void **) {
    config = config_new();
    const char *path =
        scratch_file("schema.ini", "[schema]\nversion = 1\nfeatures = width, length, area, glow\n"
                                   "classes = good, poor, bad\nrate_hz = 50\n");
    return config_apply(config, path, nullptr, nullptr) ? 0 : -1;
}

static GPtrArray *read_text(const char *text, GError **error) {
    char *paths[] = {(char *)scratch_file("w.csv", text), nullptr};
    return recording_read(paths, config, NEED_FEATURES | NEED_LABELS, error);
}

static void files_read_the_same_however_they_were_saved(void **) {
    static const char *const variants[] = {
        "1.5,2,1234.5,-4,good\n1,2.25,3,4e2,poor\n0.5,2,3,4,bad\n",
        "\xEF\xBB\xBF"
        "1.5,2,1234.5,-4,good\r\n1,2.25,3,4e2,poor\r\n0.5,2,3,4,bad",
        "1.5,2,1234.5,-4,GOOD\r1,2.25,3,4e2,Poor\r0.5,2,3,4,bad\r",
        "1,500\t2\t1234,5\t-4\tgood\n1\t2,250\t3\t400\tpoor\n0,500\t2\t3\t4\tbad\n",
        "1,5;2;1.234,5;-4;0\n1;2,25;3;4e2;1\n0,5;2;3;4;2,0\n",
        "\"1,5\",2,\"1234,5\",-4,intact\n1,\"2,25\",3,4e2,irregular\n\"0,5\",2,3,4,severed\n",
        "1.5\t2\t1,234.5\t-4\tgood\t\t\n\t\t\t\t\n1\t2.25\t3\t4e2\tpoor\n\n0.5\t2\t3\t4\tbad\n",
        "  1.5  2    1234.5 -4  good\n  1    2.25 3      4e2 poor\n  0.5  2    3      4   bad\n",
        "Cell 7, shift 2\nExported 2027-01-02\n\n# note\nwidth,length,area,glow,state\n1.5,2,1234.5,-4,good\n"
        "1,2.25,3,4e2,poor\n0.5,2,3,4,bad\n",
        "Label | GLOW | note | Area | Length | Width\ngood | -4 | \"a\nb\" | 1234.5 | 2 | 1.5\n"
        "poor | 4e2 | | 3 | 2.25 | 1\nbad | 4 | c | 3 | 2 | 0.5\n",
        "time_ms,width,length,area,glow,state\n0,1.5,2,1234.5,-4,good\ntime_ms,width,length,area,glow,state\n"
        "20,1,2.25,3,4e2,poor\n40,0.5,2,3,4,bad\n",
        "0,1,2,3,4\n1.5,2,1234.5,-4,good\n1,2.25,3,4e2,poor\n0.5,2,3,4,bad\n",
        "0,w,1.5,2,1234.5,-4,0\n0.02,w,1,2.25,3,4e2,1\n0.04,w,0.5,2,3,4,2\n",
        "1970-01-01T00:00:00Z,1.5,2,1234.5,-4,good\n1970-01-01T00:00:00.02Z,1,2.25,3,4e2,poor\n"
        "1970-01-01T01:00:00.04+01:00,0.5,2,3,4,bad\n",
    };
    static const float expected[] = {1.5f, 2, 1234.5f, -4, 1, 2.25f, 3, 400, 0.5f, 2, 3, 4};
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++) {
        g_autoptr(GPtrArray) welds = nullptr;
        print_message("variant %zu\n", i);
        assert_succeeds(welds = read_text(variants[i], &error));
        const Weld *weld = welds->pdata[0];
        assert_string_equal(weld->name, "w");
        assert_int_equal(weld->frame_count, 3);
        assert_memory_equal(weld->features, expected, sizeof expected);
        assert_memory_equal(weld->labels, "\0\1\2", 3);
        assert_int_equal(weld->times_us[2], 40000);
    }
}

static void a_bad_file_is_named_by_line_and_column(void **) {
    static const char *const cases[][2] = {
        {"1,2,3,4,good\n\n1,2,n/a,4,good\n", "w.csv line 3: column 3 is \"n/a\", expected a number"},
        {"1,2,3,4,good\n#DIV/0!,2,3,4,good\n", "line 2: column 1 is \"#DIV/0!\""},
        {"1,x,3,4,good\n1,2,3,4,good\n", "line 1: column 2 is \"x\""},
        {"1,2,3,4,good\n1,2,3,4,\"good\n1,2,3,4,good\n", "quote"},
        {"1,2,3,4,good\r\n1,2,3,4,fine\r\n", "line 2: column 5 is \"fine\", expected one of good, poor, bad"},
        {"1,2,3,4,good\n1,2,3,good\n", "line 2: 4 columns, expected 5"},
        {"1,2,3,4,good\n1,2,3,4,5,good\n", "line 2: 6 columns, expected 5"},
        {"1,5;2;3;4;good\n1;2.000;3;4;good\n", "line 2: column 2 is \"2.000\", expected a decimal comma"},
        {"1,2,3,4,good\n1,\"2,000\",3,4,good\n",
         "line 2: no cell tells whether 2,000 is two or two thousand"},
        {"1;12.500;3;4;good\n1;2;3;4;good\n", "line 1: no cell tells whether 2.000 is two or two thousand"},
        {"1,2,3,4\n1,2,3,4\n", "labels are needed"},
        {"1,2,3\n", "3 columns and no header"},
        {"width,length,area,state\n1,2,3,good\n", "no column \"glow\""},
        {"width,Width,length,area,glow,state\n", "name the same thing"},
        {"1,9,9,9,0\n2,9,9,9,0\n3,9,9,9,1\n", "cannot tell whether column 5 is the state or a feature"},
        {"time,width,length,area,glow,state\nnoon,1,2,3,4,good\n", "column 1 is \"noon\", expected a time"},
        {"\xFF\xFE"
         "1",
         "not UTF-8"},
        {"", "no rows"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_fails(read_text(cases[i][0], &error), cases[i][1]);
}

static void times_in_the_wrong_unit_are_refused(void **) {
    g_autoptr(GString) text = g_string_new("time,width,length,area,glow,state\n");
    for (int i = 0; i < 50; i++)
        g_string_append_printf(text, "%d,1,2,3,4,good\n", 20 * i);
    assert_fails(read_text(text->str, &error), "time_ms");
}

static void a_weld_column_splits_a_file_and_tilt_names_the_condition(void **) {
    g_autoptr(GPtrArray) welds =
        read_text("weld,recipe,tilt_deg,width,length,area,glow,state\n"
                  "a,butt,4,1,2,3,4,good\na,butt,4,1,,nan,4,\nb,butt,-271,1,2,3,4,bad\n",
                  nullptr);
    assert_int_equal(welds->len, 2);
    const Weld *first = welds->pdata[0];
    assert_string_equal(first->condition, "butt");
    assert_true(isnan(weld_frame(first, 1).features[1]) && isnan(weld_frame(first, 1).features[2]));
    assert_int_equal(first->labels[1], STATE_NONE);
    assert_string_equal(((const Weld *)welds->pdata[1])->condition, "butt@90deg");
}

static void a_written_weld_reads_back_exactly(void **) {
    g_autoptr(Config) phoenix = config_new();
    g_autoptr(GPtrArray) written = weld_simulate_series("gap", 1, 3, 2);
    char *paths[] = {(char *)save_welds("written", written), nullptr};
    g_autoptr(GPtrArray) read = recording_read(paths, phoenix, NEED_FEATURES | NEED_LABELS, nullptr);
    assert_int_equal(read->len, written->len);
    for (size_t i = 0; i < read->len; i++) {
        const Weld *ours = read->pdata[i];
        const Weld *theirs = written->pdata[i];
        assert_int_equal(ours->frame_count, theirs->frame_count);
        assert_memory_equal(ours->features, theirs->features,
                            ours->frame_count * ours->feature_count * sizeof(float));
        assert_memory_equal(ours->times_us, theirs->times_us, ours->frame_count * sizeof(int64_t));
        assert_memory_equal(ours->labels, theirs->labels, ours->frame_count);
    }
}

static void random_text_gives_welds_or_an_error(void **) {
    static const char *const pieces[] = {"1",  "2.5",  ",", ",",  ",",     ";", "\n",
                                         "\"", "good", " ", "\r", "width", "-"};
    Random random = random_seeded(1);
    for (size_t trial = 0; trial < 500; trial++) {
        g_autoptr(GString) text = g_string_new(trial % 2 ? "1,2,3,4,good\n" : "");
        for (size_t i = random_below(&random, 60); i > 0; i--)
            g_string_append(text, pieces[random_below(&random, G_N_ELEMENTS(pieces))]);
        g_autoptr(GError) error = nullptr;
        g_autoptr(GPtrArray) welds = read_text(text->str, &error);
        assert_true(welds ? !error && welds->len > 0 : error_is(error, ERROR_INVALID));
    }
}

static void a_misspelt_or_impossible_setting_is_named(void **) {
    static const char *const cases[][2] = {
        {"[model]\nwindow = 5\n", "[model] has no setting \"window\""},
        {"[modle]\nlayers = 5\n", "no section [modle]"},
        {"[model]\nlayers = 2.5\n", "[model] layers: expected a whole number from 1 to 8"},
        {"[model]\nnetwork = cnn\n", "expected one of lstm-mlp"},
        {"[model]\nleave_out = colour\n", "no feature \"colour\""},
        {"[schema]\nfeatures = a, A\n", "named twice"},
        {"[model]\nheads = 4\n[schema]\nversion = 2\n", "format version 2, and this release reads 1"},
        {"[schema]\nrate_hz = 12,5\n", "write it with a decimal point"},
        {"[schema]\nclasses = good, bad # by the seam\n", "classes: a comment needs a line of its own"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Config) fresh = config_new();
        assert_fails(config_apply(fresh, scratch_file("bad.ini", cases[i][0]), nullptr, &error), cases[i][1]);
    }
}

static void settings_may_be_copied_from_a_web_page(void **) {
    g_autoptr(Config) fresh = config_new();
    const char *path =
        scratch_file("copied.ini", "[schema]\nrate_hz\u00A0=\u00A050\nclasses = \"a,\u00A0b, c #1\"\n");
    assert_succeeds(config_apply(fresh, path, nullptr, &error));
    assert_true(fresh->schema.rate_hz == 50);
    assert_string_equal(fresh->schema.classes[1], "b");
    assert_string_equal(fresh->schema.classes[2], "c #1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_read_the_same_however_they_were_saved),
        cmocka_unit_test(a_bad_file_is_named_by_line_and_column),
        cmocka_unit_test(times_in_the_wrong_unit_are_refused),
        cmocka_unit_test(a_weld_column_splits_a_file_and_tilt_names_the_condition),
        cmocka_unit_test(a_written_weld_reads_back_exactly),
        cmocka_unit_test(random_text_gives_welds_or_an_error),
        cmocka_unit_test(a_misspelt_or_impossible_setting_is_named),
        cmocka_unit_test(settings_may_be_copied_from_a_web_page),
    };
    return cmocka_run_group_tests(tests, use_small_schema, nullptr);
}
