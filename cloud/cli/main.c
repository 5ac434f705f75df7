#include "cloud/cli/commands.h"

#include <errno.h>
#include <unistd.h>

/* Only the trainer links libtorch, so the commands that need it run there. */
static bool hand_to_trainer(G_GNUC_UNUSED int argc, char **argv, GError **error) {
    g_autofree char *trainer = command_sibling("weldloop-trainer");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "weldloop");
    g_strv_builder_addv(builder, (const char **)argv);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    execv(trainer, arguments);
    return FAIL(error, ERROR_UNAVAILABLE, "cannot run %s: %s", trainer, g_strerror(errno));
}

static const Command import_commands[] = {
    {"melt-pool", "LSTM-MLP weights", import_melt_pool_command, NULL},
    {"saddle", "CBN-BPNN weights", import_saddle_command, NULL},
    {0},
};

static const Command simulate_commands[] = {
    {"melt-pool", "Keyhole plasma welds", simulate_melt_pool_command, NULL},
    {0},
};

static const Command commands[] = {
    {"simulate", "Write simulated recordings.", NULL, simulate_commands},
    {"train", "Train a model from files.", hand_to_trainer, NULL},
    {"eval", "Score a model on labelled recordings.", eval_command, NULL},
    {"study", "Compare variants of a model on held-out welds.", hand_to_trainer, NULL},
    {"predict", "Write a model's verdicts on a recording, as CSV.", predict_command, NULL},
    {"import", "Make a model from PyTorch weights in a safetensors file.", NULL, import_commands},
    {"export", "Write a model's weights as safetensors, under PyTorch's names.", export_command, NULL},
    {0},
};

int main(int argc, char **argv) {
    return command_main(
        &(Command){"weldloop", "Foresees unstable welds, and keeps learning.", NULL, commands}, argc, argv);
}
