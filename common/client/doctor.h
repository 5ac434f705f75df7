/* Checks a set-up, changing nothing, and says what to do about each fault. */
#pragma once

#include "common/base/command.h"

CommandRun doctor_command;
