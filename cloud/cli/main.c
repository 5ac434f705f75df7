#include "cloud/cli/commands.h"
#include "cloud/cli/vision_commands.h"
#include "common/client/doctor.h"

#include <errno.h>
#include <unistd.h>

/* Only the trainer links libtorch, so the commands that need it run there. */
static bool hand_to_trainer([[maybe_unused]] int argc, char **argv, GError **error) {
    g_autofree char *trainer = command_sibling("weldloop-trainer");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "weldloop");
    g_strv_builder_addv(builder, (const char **)argv);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    execv(trainer, arguments);
    return FAIL(error, ERROR_UNAVAILABLE, "cannot run %s: %s", trainer, g_strerror(errno));
}

static const Command import_commands[] = {
    {"melt-pool", "LSTM-MLP weights", import_melt_pool_command, nullptr},
    {"saddle", "CBN-BPNN weights", import_saddle_command, nullptr},
    {},
};

static const Command simulate_commands[] = {
    {"melt-pool", "Keyhole plasma welds", simulate_melt_pool_command, nullptr},
    {"field", "The temperature field of a wire-arc wall", simulate_field_command, nullptr},
    {"history", "The thermal histories of laser tracks", simulate_history_command, nullptr},
    {},
};

static const Command commands[] = {
    {"demo", "Run the whole learning loop on this machine.", demo_command, demo_commands},
    {"simulate", "Write simulated recordings.", nullptr, simulate_commands},
    {"train", "Train a model from files.", hand_to_trainer, nullptr},
    {"eval", "Score a model on labelled recordings.", eval_command, nullptr},
    {"study", "Compare variants of a model on held-out welds.", hand_to_trainer, nullptr},
    {"predict", "Write a model's forecasts on a recording, as CSV.", predict_command, nullptr},
    {"import", "Make a model from PyTorch weights in a safetensors file.", nullptr, import_commands},
    {"export", "Write a model's weights as safetensors, under PyTorch's names.", export_command, nullptr},
    {"vision", "Measure masks, calibrate a segmenter, and track tracers.", nullptr, vision_commands},
    {"agent", "Invite, list and revoke the cells' agents.", nullptr, agent_commands},
    {"data", "Import, find, export and correct welds.", nullptr, data_commands},
    {"release", "Publish and inspect the fleet's models.", nullptr, release_commands},
    {"job", "Start and follow learning rounds.", nullptr, job_commands},
    {"rollout", "Follow and steer a release on its way to the cells.", nullptr, rollout_commands},
    {"rollback", "Take a cell, a group or the fleet back to its previous release.", rollback_command},
    {"pin", "Keep a cell on one release.", pin_command},
    {"unpin", "Let a cell follow its group again.", unpin_command},
    {"group", "Show and change how a group learns and rolls out.", nullptr, group_commands},
    {"token", "Give people and programs access.", nullptr, token_commands},
    {"audit", "List who did what.", audit_command},
    {"doctor", "Check a set-up, and say what to do.", doctor_command},
    {},
};

int main(int argc, char **argv) {
    return command_main(
        &(Command){"weldloop", "Foresees unstable welds, and keeps learning.", nullptr, commands}, argc,
        argv);
}
