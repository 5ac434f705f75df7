#include "common/client/doctor.h"
#include "edge/commands.h"

#include <malloc.h>

static const Command commands[] = {
    {"predictor", "Forecast the melt pool's state, frame by frame.", predictor_command, nullptr},
    {"labeler", "Map what the seam camera sees back to the pool's time.", labeler_command, nullptr},
    {"thermal", "Forecast temperatures from an infrared camera's frames.", thermal_command, nullptr},
    {"enrol", "Join a cell, with an invitation from the server.", enrol_command, nullptr},
    {"doctor", "Check an agent's set-up, and say what to do.", doctor_command, nullptr},
    {},
};

int main(int argc, char **argv) {
    /* Else each thread that has handled a model file keeps a heap of that size. */
    mallopt(M_ARENA_MAX, 1);
    return command_main(&(Command){"weldloop-edge", "One agent of a welding cell.", nullptr, commands}, argc,
                        argv);
}
