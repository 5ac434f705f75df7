/* What the `train` commands share. */
#include "cloud/trainer/commands.h"
#include "common/bundle/bundle.h"

static bool show_progress(void *line, const char *stage, double fraction) {
    progress_show(line, stage, fraction);
    return true;
}

Progress progress_on(ProgressLine *line) {
    return (Progress){show_progress, line};
}

static char *output;
static char *device;
static gboolean as_json;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The model file to write", "MODEL"},
    {"device", 0, 0, G_OPTION_ARG_STRING, &device, "Where libtorch runs: cpu (the default) or cuda", "NAME"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Report as one line of JSON", nullptr},
    {},
};

char **train_parse(const Usage *own, int argc, char **argv, GError **error) {
    Usage usage = {own->operands, own->description, options, own->shared_options, 1, -1, {own->options}};
    char **paths = command_parse(&usage, argc, argv, error);
    bool ready = paths && (output || FAIL_USAGE(error, "name the model file with -o")) &&
                 bundle_check_output(output, error) && (!device || torch_choose_device(device, error));
    return ready ? paths : nullptr;
}

const char *train_output(void) {
    return output;
}

void train_report(json_t *lineage, const char *samples, const char *welds) {
    if (as_json) {
        g_autofree char *name = g_filename_display_name(output);
        g_autoptr(json_t) json = json_pack("{ss sO}", "model", name, "lineage", lineage);
        json_print(json);
        return;
    }
    printf("Wrote %s: %" PRId64 " steps on %" PRId64 " %s", output, json_get_integer(lineage, "steps"),
           json_get_integer(lineage, "new_samples"), samples);
    if (json_get_integer(lineage, "new_welds"))
        printf(" from %" PRId64 " %s", json_get_integer(lineage, "new_welds"), welds);
    printf(".\nScore it on data that it has not seen: weldloop eval --model %s FILE|DIR...\n", output);
}
