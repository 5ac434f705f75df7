#include "cloud/learn/train.h"
#include "cloud/report/excerpt.h"
#include "cloud/report/importance.h"
#include "cloud/report/page.h"
#include "cloud/report/report.h"
#include "cloud/report/tsne.h"
#include "common/base/files.h"
#include "common/tasks/melt_pool/model_file.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"
#include "tests/support/toy_welds.h"

#include <math.h>

static Subject toy;

static int train(void **) {
    g_autoptr(Config) config = toy_config();
    g_autoptr(GPtrArray) welds = toy_welds(3, false, 1);
    toy.model = train_model(config, welds, nullptr, nullptr);
    toy.predictor = predictor_new(toy.model, &config->alarm);
    return 0;
}

static size_t occurrences(const char *text, const char *words) {
    size_t count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

static void assert_sound(const char *page) {
    g_autoptr(GMarkupParseContext) parser =
        g_markup_parse_context_new(&(GMarkupParser){}, 0, nullptr, nullptr);
    assert_succeeds(g_markup_parse_context_parse(parser, page, -1, &error) &&
                    g_markup_parse_context_end_parse(parser, &error));
    assert_false(g_regex_match_simple("<script|src=|href=|url\\(|@import|\\b(nan|inf)\\b", page, 0, 0));
}

static char *page_of(const GPtrArray *welds) {
    g_autofree Score *scores = g_new(Score, welds->len);
    for (size_t i = 0; i < welds->len; i++)
        scores[i] = subject_score(&toy, welds->pdata[i]);
    char *page = report_html(&toy, "toy", welds, scores);
    assert_sound(page);
    return page;
}

static void the_page_shows_what_eval_reports_and_escapes_names(void **) {
    g_autoptr(Config) config = small_config();
    g_autoptr(Model) model = untrained_model(config);
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 1, 2, 3);
    Weld *odd = welds->pdata[0];
    g_free(odd->name);
    g_free(odd->condition);
    odd->name = g_strdup("<script>'1'");
    odd->condition = g_strdup("Al & Mg <5 mm");
    assert_succeeds(model_write_file(model, scratch("m.model"), &error));
    const char *folder = save_welds("welds", welds);
    g_autoptr(json_t) figures = last_line_json(run_successfully(
        "weldloop", "eval", "-m", scratch("m.model"), folder, "--json", "--report", scratch("r.html")));
    g_autofree char *page = file_read_text(scratch("r.html"), nullptr);
    assert_sound(page);
    assert_contains(page, "&lt;script&gt;");
    assert_contains(page, "<th>Al &amp; Mg &lt;5 mm</th>");
    assert_contains(
        page, format("Balanced accuracy<b>%s<", percent(json_get_number(figures, "balanced_accuracy")).text));
    /* Lead times, importance, two timelines and two maps. */
    assert_int_equal(occurrences(page, "<svg"), 6);
    assert_contains(
        run_program("weldloop", "eval", "-m", scratch("m.model"), "--report", scratch("a.csv"), folder).err,
        "ends in .html");
}

static void the_page_stays_small_and_leads_with_the_worst_weld(void **) {
    g_autoptr(GPtrArray) welds = toy_welds(1000, false, 2);
    Weld *worst = welds->pdata[700];
    for (size_t i = 0; i < worst->frame_count; i++)
        worst->labels[i] = (int8_t)(i / 5 % 2);
    g_autofree char *page = page_of(welds);
    assert_between((double)strlen(page), 10e3, 400e3);
    assert_int_equal(occurrences(page, "class='weld'"), 12);
    assert_true(g_str_has_prefix(strstr(page, "class='weld'"), "class='weld'><h3>toy-700 "));
}

static void scant_welds_give_the_same_sound_page_every_time(void **) {
    g_autoptr(GPtrArray) welds = toy_welds(3, false, 2);
    ((Weld *)welds->pdata[0])->frame_count = 1;
    ((Weld *)welds->pdata[1])->frame_count = 9;
    memset(((Weld *)welds->pdata[2])->labels, STATE_NONE, ((Weld *)welds->pdata[2])->frame_count);
    g_autofree char *page = page_of(welds);
    g_autofree char *again = page_of(welds);
    assert_contains(page, "No weld collapsed");
    assert_string_equal(page, again);
}

static void importance_finds_the_feature_that_matters_and_restores_it(void **) {
    g_autoptr(GPtrArray) welds = toy_welds(3, false, 2);
    g_autoptr(Weld) before = weld_copy(welds->pdata[1]);
    Random random = random_seeded(1);
    Importances found = importance_measure(&toy, welds, &random);
    assert_int_equal(found.inputs[0].feature, 0);
    assert_between(found.inputs[0].loss, 0.4, 0.6);
    assert_between(found.inputs[1].loss, -0.02, 0.02);
    assert_all_near(((Weld *)welds->pdata[1])->features, before->features, 2 * before->frame_count, 0);
}

static void an_excerpt_of_a_long_weld_is_bounded_and_finds_its_trouble(void **) {
    for (uint64_t seed = 0; seed < 5; seed++) {
        Random random = random_seeded(seed);
        const size_t trouble = random_below(&random, 200000);
        g_autoptr(GPtrArray) welds = weld_array_new();
        g_ptr_array_add(welds, weld_new("long", "plain", 1));
        for (size_t i = 0; i < 200000; i++)
            weld_append(welds->pdata[0], &(Frame){(int64_t)i * 10000, (float[]){1}, (float[SIGNAL_COUNT]){}},
                        i == trouble);
        g_autoptr(GPtrArray) excerpts = excerpt_welds(welds, 5000, &random);
        double frames = 0;
        int troubled = 0;
        for (size_t i = 0; i < excerpts->len; i++) {
            const Weld *excerpt = excerpts->pdata[i];
            assert_int_equal(excerpt->times_us[0], 0);
            frames += (double)excerpt->frame_count;
            troubled += weld_worst_state(excerpt);
        }
        assert_between(frames, 5000, 6200);
        assert_int_equal(troubled, 1);
    }
}

static size_t nearest_to(const MapPoint *points, size_t count, size_t from) {
    size_t nearest = from;
    float least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        float distance = hypotf(points[i].x - points[from].x, points[i].y - points[from].y);
        if (i != from && distance < least) {
            least = distance;
            nearest = i;
        }
    }
    assert_true(isfinite(least));
    return nearest;
}

static void a_map_keeps_clusters_apart_at_any_scale(void **) {
    enum { COUNT = 120, WIDTH = 16, CLUSTERS = 4 };
    for (int seed = 0; seed < 7; seed++) {
        Random random = random_seeded(seed);
        float vectors[COUNT * WIDTH];
        fill_normal(vectors, G_N_ELEMENTS(vectors), &random);
        for (size_t i = 0; i < G_N_ELEMENTS(vectors); i++)
            vectors[i] =
                (vectors[i] + (i % WIDTH == i / WIDTH % CLUSTERS ? 10.0f : 0)) * powf(10, (float)seed - 3);
        g_autofree MapPoint *points = tsne_map(vectors, COUNT, WIDTH, seed);
        for (size_t i = 0; i < COUNT; i++)
            assert_int_equal(nearest_to(points, COUNT, i) % CLUSTERS, i % CLUSTERS);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_shows_what_eval_reports_and_escapes_names),
        cmocka_unit_test(the_page_stays_small_and_leads_with_the_worst_weld),
        cmocka_unit_test(scant_welds_give_the_same_sound_page_every_time),
        cmocka_unit_test(importance_finds_the_feature_that_matters_and_restores_it),
        cmocka_unit_test(an_excerpt_of_a_long_weld_is_bounded_and_finds_its_trouble),
        cmocka_unit_test(a_map_keeps_clusters_apart_at_any_scale),
    };
    return cmocka_run_group_tests(tests, train, nullptr);
}
