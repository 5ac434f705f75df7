/* The trainer's subcommands. `weldloop` hands over to those that work offline. */
#pragma once

#include "cloud/learn/fit.h"
#include "common/base/command.h"
#include "common/base/json.h"
#include "common/base/log.h"

CommandRun work_command;
CommandRun train_melt_pool_command;
CommandRun train_saddle_command;
CommandRun train_segmenter_command;
CommandRun train_field_command;
CommandRun train_history_command;
CommandRun study_command;

/* Shows work's progress on standard error. */
Progress progress_on(ProgressLine *line);

/* For a `train` command: adds -o, --device and --json to its two tables of options, and checks them. Returns
 * the operands, of which there is at least one. */
char **train_parse(const Usage *own, int argc, char **argv, GError **error);
const char *train_output(void);

/* From the lineage's steps, new_samples and any new_welds. `samples` and `welds` are the task's words for
 * those. */
void train_report(json_t *lineage, const char *samples, const char *welds);
