#include "cloud/demo/thermal_cell.h"

#include "common/base/files.h"
#include "common/sim/wall.h"
#include "common/tasks/field/recording.h"
#include "common/tasks/field/records.h"

#include <errno.h>

ThermalCell *thermal_cell_new(const Plant *plant, const char *name, const char *group, GError **error) {
    g_autofree char *agent_name = g_strconcat(name, "-" THERMAL_ROLE, nullptr);
    g_autofree char *folder = g_build_filename(plant->folder, agent_name, nullptr);
    g_autoptr(ThermalCell) cell = g_new(ThermalCell, 1);
    *cell = (ThermalCell){plant, g_strdup(name), g_strconcat(folder, "-camera", nullptr),
                          plant_process(plant, "weldloop-edge", agent_name)};
    process_add(cell->agent, THERMAL_ROLE, "--data", folder, "--follow", cell->camera_folder, nullptr);
    cell->agent_id = plant_enrol(
        plant, json_pack("{ss ss ss*}", "cell", name, "role", THERMAL_ROLE, "group", group), folder, error);
    return cell->agent_id && folder_make(cell->camera_folder, error) && process_start(cell->agent, error)
               ? g_steal_pointer(&cell)
               : nullptr;
}

void thermal_cell_free(ThermalCell *cell) {
    process_free(cell->agent);
    g_free(cell->camera_folder);
    g_free(cell->name);
    g_free(cell);
}

bool wall_record(const WallSettings *settings, uint64_t camera_seed, const char *folder, GError **error) {
    g_autoptr(TorchPath) plan = wall_plan(settings, error);
    g_autoptr(FieldSequence) sequence = !plan         ? nullptr
                                        : camera_seed ? wall_film(settings, camera_seed, false, error)
                                                      : wall_simulate(settings, nullptr, error);
    if (!sequence)
        return false;
    if (camera_seed)
        g_strlcpy(sequence->condition, "shop", NAME_SIZE);
    return field_recording_write(folder, sequence, plan, &settings->material, error);
}

static bool has_dealt_with(const json_t *page, const void *layers) {
    const json_t *welds = json_object_get(page, "items");
    return json_array_size(welds) >= *(const size_t *)layers &&
           !g_str_equal(json_get_text(first_item(page), "status"), "pending");
}

bool thermal_cell_build(ThermalCell *cell, const WallSettings *settings, WallOutcome *outcome,
                        GError **error) {
    g_autofree char *wall = g_strdup_printf("%s-wall-%zu", cell->name, ++cell->walls);
    g_autofree char *unfinished = g_strconcat(cell->camera_folder, "/.", wall, nullptr);
    g_autofree char *finished = g_build_filename(cell->camera_folder, wall, nullptr);
    if (!wall_record(settings, cell->walls, unfinished, error))
        return false;
    if (rename(unfinished, finished) != 0)
        return FAIL(error, ERROR_UNAVAILABLE, "cannot make %s: %s", finished, g_strerror(errno));
    g_autofree char *part = g_uri_escape_string(wall, nullptr, FALSE);
    g_autofree char *path = g_strconcat("/v1/welds?limit=1000&part=", part, nullptr);
    g_autoptr(json_t) page = plant_await(cell->plant, path, has_dealt_with, &settings->wall.layers, error);
    const json_t *layers = json_object_get(page, "items");
    *outcome = (WallOutcome){.release = json_get_integer(first_item(page), "release")};
    for (size_t i = 0; i < json_array_size(layers); i++) {
        g_autoptr(json_t) layer = plant_get(cell->plant, error, "/v1/welds/%" PRId64,
                                            json_get_integer(json_array_get(layers, i), "id"));
        if (!layer)
            return false;
        const json_t *score = json_object_get(json_object_get(layer, "summary"), "score");
        outcome->max_error += json_get_number(score, "max_error") / (double)json_array_size(layers);
    }
    return page != nullptr;
}
