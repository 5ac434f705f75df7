/* The trainer's subcommands. `weldloop` hands over to those that work offline. */
#pragma once

#include "cloud/learn/fit.h"
#include "common/base/command.h"
#include "common/base/log.h"

CommandRun work_command;
CommandRun train_melt_pool_command;
CommandRun train_saddle_command;
CommandRun study_command;

/* Shows work's progress on standard error. */
Progress progress_on(ProgressLine *line);
