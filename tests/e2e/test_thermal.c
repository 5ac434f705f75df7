/* A field model on the channel, beside a melt-pool model in the same cell. */
#include "cloud/demo/thermal_cell.h"
#include "cloud/learn/field_train.h"
#include "common/tasks/field/model_file.h"
#include "common/tasks/field/walls.h"
#include "tests/support/fleet.h"
#include "tests/support/small_walls.h"

static int64_t publish_first_field_model(const char *recording) {
    g_autoptr(FieldWalls) walls =
        field_walls_load((char *[]){(char *)recording, nullptr}, ALL_LAYERS, nullptr, nullptr);
    g_autoptr(FieldConfig) config = small_field_config();
    g_autoptr(FieldModel) model = field_train(config, walls->layers, nullptr, nullptr);
    assert_succeeds(field_model_write_file(model, scratch("field.model"), &error));
    return json_get_integer(weldloop("release", "publish", scratch("field.model")), "id");
}

static WallOutcome build(ThermalCell *cell, size_t layers) {
    const WallSettings settings = small_wall(layers);
    WallOutcome outcome;
    assert_succeeds(thermal_cell_build(cell, &settings, &outcome, &error));
    return outcome;
}

static void await_release(const ThermalCell *cell, int64_t release) {
    await_value(format("/v1/agents/%" PRId64, cell->agent_id), "running_release",
                format("%" PRId64, release));
}

static void a_field_model_adapts_and_rolls_back_while_a_melt_pool_model_updates(void **) {
    Cell *pool = started_cell("cell-1", nullptr);
    await_running(pool, publish(good_model(), nullptr));
    weldloop("group", "set", "--task", "melt-pool", "rollout.mode=direct");
    g_autoptr(ThermalCell) cell = thermal_cell_new(plant, "cell-1", nullptr, nullptr);
    const char *simulated = small_wall_recording("simulated", 3);
    const int64_t first = publish_first_field_model(simulated);
    weldloop("group", "set", "--task", "field", "rollout.least_welds=2", "rollout.least_frames=100");
    assert_int_equal(json_array_size(json_object_get(weldloop("data", "import", simulated), "items")), 3);

    const WallOutcome before = build(cell, 6);
    assert_int_equal(before.release, first);
    const json_t *job = await_words("/v1/jobs", "ended_at", "Z");
    assert_contains(json_get_text(job, "requested_by"), "on shop");
    assert_string_equal(json_get_text(job, "state"), "published");
    const json_t *lineage = json_object_get(
        api_get(format("/v1/releases/%" PRId64, json_get_integer(job, "release"))), "lineage");
    assert_int_equal(json_array_size(json_object_get(lineage, "trained_on")), 4);
    assert_int_equal(json_array_size(json_object_get(lineage, "replayed")), 3);
    weldloop("group", "set", "--task", "field", "learning.start=on-request");
    await_words(format("/v1/agents/%" PRId64, cell->agent_id), "shadowing", "\"");

    const char *rollouts = format("/v1/rollouts?release=%" PRId64, json_get_integer(job, "release"));
    const int64_t pool_release = publish_variant(1, nullptr);
    await_running(pool, pool_release);
    assert_string_equal(json_get_text(first_item(api_get(rollouts)), "stage"), "shadow");

    assert_int_equal(build(cell, 2).release, first);
    await_release(cell, json_get_integer(job, "release"));
    const WallOutcome after = build(cell, 3);
    assert_int_equal(after.release, json_get_integer(job, "release"));
    assert_between(after.max_error, 0, 0.8 * before.max_error);
    await_value(rollouts, "stage", "\"done\"");

    weldloop("rollback", "--group", "default", "--task", "field");
    await_release(cell, first);
    assert_int_equal(build(cell, 1).release, first);
    weld_some(pool, "nominal", 2, 1);
    assert_memory_equal(pool->model,
                        json_get_text(api_get(format("/v1/releases/%" PRId64, pool_release)), "bundle"), 12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_field_model_adapts_and_rolls_back_while_a_melt_pool_model_updates)};
    return cmocka_run_group_tests(tests, plant_up, plant_down);
}
