/* Simulated laser tracks, as tables or as frames. */
#include "cloud/cli/commands.h"
#include "cloud/cli/output.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/settings_options.h"
#include "common/sim/laser_track.h"
#include "common/tasks/history/track_frames.h"
#include "common/tasks/history/track_table.h"

enum { MOST_TRACKS = 999 };

static char *folder;
static int count = 8;
static int seed = 1;
static gboolean as_frames;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &folder, "The folder to write", "DIR"},
    {"tracks", 'n', 0, G_OPTION_ARG_INT, &count, "How many tracks (8)", "COUNT"},
    {"seed", 0, 0, G_OPTION_ARG_INT, &seed, "Another seed gives other powers, speeds and spots (1)",
     "NUMBER"},
    {"frames", 0, 0, G_OPTION_ARG_NONE, &as_frames,
     "Write each track's infrared frames, in place of its table", nullptr},
    {},
};

static bool write_track(const LaserSettings *settings, const Scan *scan, int index, Random *random,
                        GError **error) {
    g_autofree char *name = g_strdup_printf("track-%d-%03d", seed, index + 1);
    g_autoptr(GPtrArray) frames = images_new();
    g_autoptr(Track) track =
        laser_track_film(settings, name, scan, random, as_frames ? frames : nullptr, error);
    if (!track)
        return false;
    g_autofree char *path = g_strconcat(folder, "/", name, as_frames ? "" : ".csv", nullptr);
    if (as_frames)
        return track_frames_write(path, track, frames, error);
    g_autoptr(GString) text = track_table_header(scan->points);
    track_table_append(text, track);
    return file_write_text(path, text->str, FILE_SHARED, error);
}

bool simulate_history_command(int argc, char **argv, GError **error) {
    const Usage usage = {
        "-o DIR",
        "Simulates single laser tracks by 3-D conduction, and films them.\ndocs/history.md lists the settings.",
        options, settings_options};
    g_auto(LaserSettings) settings = laser_settings_default();
    if (!command_parse(&usage, argc, argv, error) ||
        !settings_from_options(laser_settings_table, &settings, error))
        return false;
    if (!folder)
        return FAIL_USAGE(error, "name the folder to write with -o");
    if (count < 1 || count > MOST_TRACKS || seed < 0)
        return FAIL_USAGE(error, "--tracks must be from 1 to %d, and --seed not negative", MOST_TRACKS);
    Random random = random_seeded(seed);
    g_autofree Scan *scans = laser_design(&settings, count, &random);
    ProgressLine progress = {};
    bool written = output_make_simulation_folder(folder, error);
    for (int i = 0; written && i < count; i++) {
        progress_show(&progress, "simulating", (double)i / count);
        written = write_track(&settings, &scans[i], i, &random, error);
    }
    progress_end(&progress);
    if (written)
        printf("Wrote %d simulated track%s to %s.\n", count, count == 1 ? "" : "s", folder);
    return written;
}
