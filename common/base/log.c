#include "common/base/log.h"

#include "common/base/clock.h"
#include "common/base/json.h"

#include <unistd.h>

static void write_entry([[maybe_unused]] const char *domain, GLogLevelFlags flags, const char *message,
                        void *as_json) {
    if (flags & G_LOG_LEVEL_DEBUG)
        return;
    const char *level = flags & (G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_INFO) ? "info"
                        : flags & G_LOG_LEVEL_WARNING                    ? "warning"
                                                                         : "error";
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format_iso8601(now);
    g_autofree char *text = g_utf8_make_valid(message, -1);
    if (as_json) {
        g_autoptr(json_t) entry = json_pack("{ss ss ss ss}", "time", time, "level", level, "program",
                                            g_get_prgname(), "message", text);
        g_autofree char *line = json_text(entry);
        fprintf(stderr, "%s\n", line);
        return;
    }
    /* Messages quote users' text, which must not be able to start a line of its own. */
    for (char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = ' ';
    fprintf(stderr, "%s %s %s: %s\n", time, level, g_get_prgname(), text);
}

void log_start(void) {
    g_log_set_default_handler(write_entry, GINT_TO_POINTER(g_strcmp0(g_getenv("WELDLOOP_LOG"), "json") == 0));
}

void fault_log_update(FaultLog *log, const GError *error) {
    const char *message = error ? error->message : nullptr;
    if (g_strcmp0(message, log->message) == 0)
        return;
    if (message)
        g_warning("%s: %s", log->subject, message);
    else
        g_message("%s: working again", log->subject);
    g_free(log->message);
    log->message = g_strdup(message);
}

void progress_show(ProgressLine *line, const char *stage, double fraction) {
    int64_t now_us = clock_steady_us();
    bool terminal = isatty(STDERR_FILENO);
    if (line->shown_us == 0)
        line->shown_us = now_us;
    if (now_us - line->shown_us < (terminal ? 100 * US_PER_MS : 5 * US_PER_S))
        return;
    line->shown_us = now_us;
    line->in_place = terminal;
    fprintf(stderr, terminal ? "\r\033[K%s: %.0f%%" : "%s: %.0f%%\n", stage, 100 * fraction);
}

void progress_end(ProgressLine *line) {
    if (line->in_place)
        fputs("\r\033[K", stderr);
    *line = (ProgressLine){};
}
