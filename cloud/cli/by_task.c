/* `eval` and `predict` go to the command of the model's task, which has its own options and help. */
#include "cloud/cli/commands.h"
#include "cloud/cli/vision_commands.h"
#include "common/base/files.h"
#include "common/bundle/bundle.h"
#include "common/tasks/field/config.h"
#include "common/tasks/history/config.h"
#include "common/tasks/vision/segmenter.h"

typedef struct {
    const char *task;
    CommandRun *eval;
    CommandRun *predict;
} TaskCommands;

/* The first also serves a command line without a readable model, and any task that is not listed. */
static const TaskCommands table[] = {
    {"", eval_melt_pool_command, predict_melt_pool_command},
    {FIELD_TASK, eval_field_command, predict_field_command},
    {HISTORY_TASK, eval_history_command, predict_history_command},
    {SEGMENTER_TASK, eval_segmenter_command, predict_segmenter_command},
};

static const TaskCommands *commands_for(char **argv) {
    g_autofree char *path = NULL;
    const GOptionEntry options[] = {{"model", 'm', 0, G_OPTION_ARG_FILENAME, &path}, {0}};
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_ignore_unknown_options(context, TRUE);
    g_option_context_add_main_entries(context, options, NULL);
    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autoptr(Bundle) bundle =
        g_option_context_parse_strv(context, &arguments, NULL) && path ? bundle_read_file(path, NULL) : NULL;
    for (size_t i = 0; bundle && i < G_N_ELEMENTS(table); i++)
        if (g_strcmp0(table[i].task, bundle_task(bundle)) == 0)
            return &table[i];
    return table;
}

bool check_report_path(const char *path, GError **error) {
    /* With its name forgotten, --report would take the first recording's, and overwrite it. */
    if (path && !g_regex_match_simple("\\.html?$", path, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return FAIL_USAGE(error, "--report %s: expected a name that ends in .html", path);
    return !path || file_check_writable(path, error);
}

bool eval_command(int argc, char **argv, GError **error) {
    return commands_for(argv)->eval(argc, argv, error);
}

bool predict_command(int argc, char **argv, GError **error) {
    return commands_for(argv)->predict(argc, argv, error);
}
