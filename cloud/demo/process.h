/* A child process that never outlives this one. */
#pragma once

#include "common/base/error.h"

typedef struct {
    GPtrArray *arguments; /* of char *, owned; they and the environment may be changed between starts */
    GStrv environment;
    char *log_path; /* takes its output and its errors */
    GPid pid;       /* 0 while it is not running */
} Process;

/* The arguments end with NULL. */
Process *process_new(const char *log_path, const char *program, ...) G_GNUC_NULL_TERMINATED;
void process_add(Process *process, ...) G_GNUC_NULL_TERMINATED;

/* Stops it first. */
void process_free(Process *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Process, process_free)

[[nodiscard]] bool process_start(Process *process, GError **error);

/* Sends the signal, unless that is 0, and waits. Returns the status as waitpid() gives it. */
int process_stop(Process *process, int signal_number);

/* Fails, with the end of its log, if it has ended. */
[[nodiscard]] bool process_check_alive(Process *process, GError **error);

/* Waits for it to end by itself. Fails unless it succeeds, or if a stop is requested first. */
[[nodiscard]] bool process_finish(Process *process, GError **error);
