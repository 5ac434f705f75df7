/* A simulated wall, written as a recording. */
#include "cloud/cli/commands.h"
#include "cloud/cli/output.h"
#include "common/base/files.h"
#include "common/base/settings_options.h"
#include "common/formats/npy.h"
#include "common/sim/wall.h"
#include "common/tasks/field/recording.h"

static char *folder;
static gboolean camera;
static int seed = 1;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &folder, "The folder to write", "DIR"},
    {"camera", 0, 0, G_OPTION_ARG_NONE, &camera, "Build it with other physics, and film it", nullptr},
    {"seed", 0, 0, G_OPTION_ARG_INT, &seed, "Of the camera's noise and the uneven layers (1)", "NUMBER"},
    {},
};

/* Blanks the air in T. */
static bool write_sequences(FieldSequence *sequence, GError **error) {
    const FieldGrid *grid = &sequence->grid;
    field_blank_air(sequence->temperature_k, sequence->deposit, sequence->frames * field_grid_nodes(grid),
                    sequence->ambient_k);
    const float *const arrays[] = {sequence->temperature_k, sequence->deposit, sequence->source_w_m3};
    g_autofree char *subfolder = g_build_filename(folder, "sequences", nullptr);
    bool written = folder_make(subfolder, error);
    for (size_t i = 0; written && i < G_N_ELEMENTS(arrays); i++) {
        g_autofree char *path = g_strdup_printf("%s/%c.npy", subfolder, "TGS"[i]);
        written = npy_write(path, arrays[i], sequence->frames, grid->rows, grid->columns, error);
    }
    return written;
}

bool simulate_field_command(int argc, char **argv, GError **error) {
    const Usage usage = {"-o DIR",
                         "Simulates the heat in a wall as it is built, and writes a recording of it.\n"
                         "docs/conduction.md lists the settings.",
                         options, settings_options};
    g_auto(WallSettings) settings = wall_settings_default();
    if (!command_parse(&usage, argc, argv, error) ||
        !settings_from_options(wall_settings_table, &settings, error))
        return false;
    if (!folder)
        return FAIL_USAGE(error, "name the folder to write with -o");
    g_autoptr(TorchPath) plan = wall_plan(&settings, error);
    if (!plan || !output_make_simulation_folder(folder, error))
        return false;
    g_autoptr(FieldSequence) sequence =
        camera ? wall_film(&settings, seed, false, error) : wall_simulate(&settings, nullptr, error);
    if (!sequence || !field_recording_write(folder, sequence, plan, &settings.material, error) ||
        !write_sequences(sequence, error))
        return false;
    printf("Wrote %zu frames of a simulated wall to %s.\n", sequence->frames, folder);
    return true;
}
