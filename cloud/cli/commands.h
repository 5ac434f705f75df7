/* The subcommands of `weldloop`. */
#pragma once

#include "common/base/command.h"

/* Offline. */
CommandRun predict_command;
CommandRun eval_command;
CommandRun import_melt_pool_command;
CommandRun import_saddle_command;
CommandRun export_command;
CommandRun simulate_melt_pool_command;
