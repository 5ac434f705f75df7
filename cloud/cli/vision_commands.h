/* The commands for frames and segmenters. */
#pragma once

#include "common/base/command.h"

extern const Command vision_commands[];
CommandRun track_command;
CommandRun eval_segmenter_command;
CommandRun predict_segmenter_command;
