#include "cloud/demo/cameras.h"

#include "cloud/demo/narrator.h"
#include "common/sim/film_files.h"
#include "common/tasks/melt_pool/gauge.h"
#include "common/tasks/vision/segmenter_file.h"

#define POOL_SEGMENTER "pool.model"
#define SEAM_SEGMENTER "seam.model"

enum { MASKS = 300 };

static Process *start_training(const Plant *plant, View view, const char *name, int seed, GError **error) {
    g_autofree char *folder = g_build_filename(plant->folder, view_names[view], nullptr);
    g_autofree char *settings = g_build_filename(folder, FILM_SETTINGS_FILE, nullptr);
    g_autofree char *model = g_build_filename(plant->folder, name, nullptr);
    g_autoptr(Process) training = plant_process(plant, "weldloop", name);
    training->environment = g_environ_setenv(training->environment, "OMP_NUM_THREADS", "1", TRUE);
    process_add(training, "train", "segmenter", folder, "--config", settings, "-o", model, nullptr);
    return film_write_examples(folder, view, (uint64_t)seed, MASKS, error) && process_start(training, error)
               ? g_steal_pointer(&training)
               : nullptr;
}

static bool train_segmenters(const Plant *plant, int seed, GError **error) {
    g_autoptr(Process) seam = start_training(plant, VIEW_SEAM, SEAM_SEGMENTER, seed, error);
    g_autoptr(Process) pool = seam ? start_training(plant, VIEW_POOL, POOL_SEGMENTER, seed, error) : nullptr;
    return pool && process_finish(pool, error) && process_finish(seam, error);
}

bool cameras_measure(const Config *config, const GPtrArray *welds, GError **error) {
    g_autoptr(Gauge) gauge = gauge_new(config);
    for (size_t w = 0; w < welds->len; w++) {
        Weld *weld = welds->pdata[w];
        for (size_t i = 0; i < weld->frame_count; i++) {
            g_auto(Shot) shot = film_pool(weld, i);
            if (!gauge_read(gauge, shot.frame, weld->features + i * weld->feature_count,
                            weld->signals + i * SIGNAL_COUNT, error))
                return false;
        }
    }
    return true;
}

bool cameras_set_up(const Plant *plant, int seed, const GPtrArray *welds, GError **error) {
    narrate("Training a segmenter for the pool and one for the seam, each on %d simulated frames with masks.",
            MASKS);
    if (!train_segmenters(plant, seed, error))
        return false;
    narrate("Measuring the pool in every frame of %u welds, through smoke, glare and spatter.", welds->len);
    g_autofree char *path = g_build_filename(plant->folder, POOL_SEGMENTER, nullptr);
    g_autoptr(Config) config = config_new();
    return (config->segmenter = segmenter_read_file(path, error)) && cameras_measure(config, welds, error);
}

bool cameras_equip_training(const Plant *plant, const char *welds, Process *training, GError **error) {
    g_autofree char *segmenter = g_build_filename(plant->folder, POOL_SEGMENTER, nullptr);
    g_autofree char *saddle = g_build_filename(plant->folder, "saddle.model", nullptr);
    process_add(training, "--segmenter", segmenter, "--saddle", saddle, nullptr);
    return plant_command(plant, error, "train", "saddle", welds, "--segmenter", segmenter, "-o", saddle,
                         nullptr);
}

void cameras_equip_cell(const Plant *plant, Cell *cell) {
    g_autofree char *segmenter = g_build_filename(plant->folder, SEAM_SEGMENTER, nullptr);
    cell_film(cell, segmenter);
}
