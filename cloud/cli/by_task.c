/* `eval` and `predict` go to the command of the model's task, which has its own options and help. */
#include "cloud/cli/commands.h"
#include "cloud/cli/model_use.h"
#include "cloud/cli/vision_commands.h"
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
    g_autofree char *path = model_use_peek(argv);
    g_autoptr(Bundle) bundle = path ? bundle_read_file(path, nullptr) : nullptr;
    for (size_t i = 0; bundle && i < G_N_ELEMENTS(table); i++)
        if (g_strcmp0(table[i].task, bundle_task(bundle)) == 0)
            return &table[i];
    return table;
}

bool eval_command(int argc, char **argv, GError **error) {
    return commands_for(argv)->eval(argc, argv, error);
}

bool predict_command(int argc, char **argv, GError **error) {
    return commands_for(argv)->predict(argc, argv, error);
}
