/* Programs log with g_message() and g_warning(), to standard error. */
#pragma once

#include <glib.h>

/* One line an entry: time, level, program and message. WELDLOOP_LOG=json makes each line a JSON object. */
void log_start(void);

/* Keeps a lasting fault from filling the log: it is logged when it starts or changes, and when it ends. */
typedef struct {
    const char *subject;
    char *message; /* NULL while all is well */
} FaultLog;

/* Takes the outcome of the latest attempt; NULL is success. */
void fault_log_update(FaultLog *log, const GError *error);

/* Shows how far long work has come, on standard error: in place on a terminal, else every few seconds. */
typedef struct {
    gint64 shown_us;
    bool in_place;
} ProgressLine;

void progress_show(ProgressLine *line, const char *stage, double fraction);
void progress_end(ProgressLine *line);
