/* The subcommands of weldloop-server. */
#pragma once

#include "common/base/command.h"

CommandRun serve_command;
CommandRun keys_command;
CommandRun rotate_signing_key_command;
CommandRun rotate_certificate_command;
CommandRun backup_command;
CommandRun restore_command;
