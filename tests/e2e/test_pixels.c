/* A cell with cameras: from both agents' sockets to labelled welds, and into a round. */
#include "cloud/demo/cameras.h"
#include "common/tasks/melt_pool/records.h"
#include "tests/support/fleet.h"
#include "tests/support/segmenters.h"

static json_t *play(Cell *cell, const Weld *weld) {
    json_t *row = nullptr;
    assert_succeeds(cell_weld(cell, weld, nullptr, nullptr, &error) &&
                    (row = cell_await_weld(cell, plant, &error)));
    return row;
}

/* The stored labels, which are spans, against the true ones. */
static void check_labels(int64_t id, const Weld *truth, const Config *config) {
    g_autoptr(json_t) spans = last_line_json(sql(format("SELECT labels FROM welds WHERE id = %" PRId64, id)));
    g_autoptr(Chunk) chunk = weld_to_chunk(truth, &config->schema);
    g_autoptr(Weld) labelled = weld_from_chunk(chunk, spans, config, nullptr);
    double given = 0, right = 0;
    for (size_t i = 0; i < truth->frame_count; i++) {
        given += labelled->labels[i] != STATE_NONE;
        right += labelled->labels[i] == truth->labels[i];
    }
    assert_between(given / (double)truth->frame_count, 0.7, 1);
    assert_between(right / given, 0.95, 1);
}

static void welds_are_labelled_from_pixels_and_a_round_leaves_out_those_measured_otherwise(void **) {
    g_autoptr(Model) model = model_with_segmenter(quick_segmenter(VIEW_POOL));
    g_autoptr(GPtrArray) welds = weld_simulate_series("nominal", 5, 2, 3);
    weldloop("group", "set", "learning.start=on-request");
    g_autoptr(GPtrArray) prior = weld_simulate_series("nominal", 6, 2, 2);
    weldloop("data", "import", save_welds("numbers", prior));
    assert_succeeds(cameras_measure(model->config, prior, &error));
    weldloop("data", "import", save_welds("measured", prior));
    publish(model, "default");
    Cell *cell = enrolled_cell("cameras", nullptr);
    cell_film(cell, quick_segmenter_path(VIEW_SEAM));
    assert_succeeds(cell_start(cell, &error));
    for (size_t i = 0; i < welds->len; i++) {
        g_autoptr(json_t) row = play(cell, welds->pdata[i]);
        check_labels(json_get_integer(row, "id"), welds->pdata[i], model->config);
    }

    const char *job =
        format("/v1/jobs/%" PRId64, json_get_integer(weldloop("job", "start", "round.steps=5"), "id"));
    g_autofree char *lineage =
        json_text(json_object_get(json_object_get(await_words(job, "ended_at", "Z"), "report"), "lineage"));
    assert_contains(lineage, "\"left_out\":[1,2]");
    assert_contains(lineage, "\"replayed\":[3,4]");
    assert_contains(lineage, "\"trained_on\":[5,6]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(welds_are_labelled_from_pixels_and_a_round_leaves_out_those_measured_otherwise),
    };
    return cmocka_run_group_tests(tests, plant_up, plant_down);
}
