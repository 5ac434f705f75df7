#include "cloud/cli/commands.h"
#include "cloud/cli/model_use.h"
#include "cloud/cli/offline.h"
#include "cloud/cli/saddle.h"
#include "common/tasks/vision/footage.h"

static void print_verdicts(const Offline *offline, bool alarms) {
    const Config *config = offline->subject.model->config;
    g_autoptr(GString) line = g_string_new("frame");
    verdict_append_state_header(line, &config->schema);
    if (alarms)
        verdict_append_alarm_header(line);
    puts(line->str);
    size_t frame = 0;
    for (size_t w = 0; w < offline->welds->len; w++) {
        const Weld *weld = offline->welds->pdata[w];
        g_autofree Verdict *verdicts = subject_run(&offline->subject, weld);
        if (weld->frame_count < config->window_frames)
            fprintf(stderr, "%s has %zu frames, too few for a window of %zu.\n", weld->name,
                    weld->frame_count, config->window_frames);
        for (size_t i = 0; i < weld->frame_count; i++, frame++) {
            if (verdicts[i].reason == REASON_WARMING_UP && i + 1 < config->window_frames)
                continue;
            g_string_printf(line, "%zu", frame);
            verdict_append_state(line, &config->schema, &verdicts[i]);
            if (alarms)
                verdict_append_alarm(line, &verdicts[i]);
            puts(line->str);
        }
    }
}

bool predict_melt_pool_command(int argc, char **argv, GError **error) {
    gboolean alarms = FALSE;
    const GOptionEntry options[] = {
        {"alarms", 0, 0, G_OPTION_ARG_NONE, &alarms,
         "Add the columns alarm, position_mm, unfamiliar and reason", nullptr},
        {},
    };
    Usage usage = {
        "--model MODEL FILE",
        "Writes a row for each frame from the first full window on. Frames count from 0, and the state is\n"
        "the forecast for one horizon later. Labels in the file are ignored. With a saddle model, the rows\n"
        "hold every frame's estimated X-ray features.",
        options,
        offline_options,
        1,
        1};
    ModelUse use;
    char **paths = predict_parse(&usage, argc, argv, &use, error);
    if (paths && g_file_test(paths[0], G_FILE_TEST_IS_DIR) && !footage_is_at(paths[0]))
        return FAIL_USAGE(error, "%s is a folder; predict takes one file, or one folder of frames", paths[0]);
    g_autoptr(Offline) offline = paths ? offline_open(use.model_path, paths, NEED_FEATURES, error) : nullptr;
    if (!offline)
        return false;
    if (offline->saddle && alarms)
        return FAIL_USAGE(error, "a saddle model raises no alarms");
    if (offline->saddle)
        print_saddle_estimates(offline->saddle, offline->welds);
    else
        print_verdicts(offline, alarms);
    return true;
}
