/* The subcommands of `weldloop`. */
#pragma once

#include "common/base/command.h"
#include "common/base/json.h"

CommandRun demo_command;
extern const Command demo_commands[];

/* On a server. */
extern const Command agent_commands[], token_commands[], group_commands[], release_commands[], job_commands[],
    rollout_commands[], data_commands[];
CommandRun import_data_command;
CommandRun rollback_command;
CommandRun pin_command;
CommandRun unpin_command;
CommandRun audit_command;

/* Offline. */
CommandRun predict_command;
CommandRun eval_command;
CommandRun predict_melt_pool_command;
CommandRun eval_melt_pool_command;
CommandRun predict_field_command;
CommandRun eval_field_command;
CommandRun predict_history_command;
CommandRun eval_history_command;

CommandRun import_melt_pool_command;
CommandRun import_saddle_command;
CommandRun export_command;
CommandRun simulate_melt_pool_command;
CommandRun simulate_field_command;
CommandRun simulate_history_command;
