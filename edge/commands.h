/* The subcommands of weldloop-edge. */
#pragma once

#include "common/base/command.h"

CommandRun enrol_command;
CommandRun predictor_command;
CommandRun labeler_command;
CommandRun thermal_command;
