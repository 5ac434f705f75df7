#include "cloud/trainer/commands.h"

static const Command train_commands[] = {
    {"melt-pool", "the predictor of the pool's state, from labelled recordings", train_melt_pool_command,
     nullptr},
    {"saddle", "the estimator of X-ray features, from recordings that have them", train_saddle_command,
     nullptr},
    {"segmenter", "the network that finds the pool, the keyhole or the seam, from frames with masks",
     train_segmenter_command},
    {"field", "the forecaster of a wall's temperatures, from infrared or simulated frames",
     train_field_command},
    {"history", "the forecaster of a laser track's temperatures, from a few measured tracks",
     train_history_command},
    {},
};

static const Command commands[] = {
    {"run", "Correct welds and run the queue's rounds. This is the default.", work_command},
    {"train", "Train a model from files. Needs no server.", nullptr, train_commands},
    {"study", "Compare variants of a model on held-out welds.", study_command, nullptr},
    {},
};

int main(int argc, char **argv) {
    /* Started by `weldloop`, it speaks in that program's name. */
    const char *name = g_str_equal(argv[0], "weldloop") ? "weldloop" : "weldloop-trainer";
    return command_main(&(Command){name, "Trains weldloop's models.", work_command, commands}, argc, argv);
}
