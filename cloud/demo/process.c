#include "cloud/demo/process.h"

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/options.h"
#include "common/base/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOG_TAIL_BYTES = 600 };

static void add_all(Process *process, va_list *arguments) {
    for (const char *argument; (argument = va_arg(*arguments, const char *));)
        g_ptr_array_add(process->arguments, g_strdup(argument));
}

Process *process_new(const char *log_path, const char *program, ...) {
    Process *process = g_new(Process, 1);
    *process =
        (Process){g_ptr_array_new_null_terminated(0, g_free, TRUE), g_get_environ(), g_strdup(log_path)};
    /* A private plant must never touch the user's own database, broker or controller. */
    process->environment = options_remove_from(process->environment);
    g_ptr_array_add(process->arguments, g_strdup(program));
    va_list arguments;
    va_start(arguments, program);
    add_all(process, &arguments);
    va_end(arguments);
    return process;
}

void process_add(Process *process, ...) {
    va_list arguments;
    va_start(arguments, process);
    add_all(process, &arguments);
    va_end(arguments);
}

void process_free(Process *process) {
    if (!process)
        return;
    process_stop(process, SIGTERM);
    g_ptr_array_unref(process->arguments);
    g_strfreev(process->environment);
    g_free(process->log_path);
    g_free(process);
}

/* In its own group, Ctrl-C reaches only the parent, which then stops its children in order. */
static void tie_to_parent([[maybe_unused]] void *context) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

bool process_start(Process *process, GError **error) {
    int log = open(process->log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, FILE_PRIVATE);
    if (log < 0)
        return FAIL(error, ERROR_UNAVAILABLE, "%s: %s", process->log_path, g_strerror(errno));
    bool started = g_spawn_async_with_fds(nullptr, (char **)process->arguments->pdata, process->environment,
                                          G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH, tie_to_parent,
                                          nullptr, &process->pid, -1, log, log, error);
    close(log);
    return started;
}

int process_stop(Process *process, int signal_number) {
    int status = 0;
    if (!process->pid)
        return status;
    kill(process->pid, signal_number);
    waitpid(process->pid, &status, 0);
    process->pid = 0;
    return status;
}

static bool fail_with_log(const Process *process, GError **error) {
    g_autofree char *log = nullptr;
    size_t size = 0;
    g_file_get_contents(process->log_path, &log, &size, nullptr);
    return FAIL(error, ERROR_UNAVAILABLE, "%s has failed:\n%s", (char *)process->arguments->pdata[0],
                log ? g_strchomp(log + size - MIN(size, LOG_TAIL_BYTES)) : "");
}

bool process_check_alive(Process *process, GError **error) {
    if (process->pid && waitpid(process->pid, nullptr, WNOHANG) == 0)
        return true;
    process->pid = 0;
    return fail_with_log(process, error);
}

bool process_finish(Process *process, GError **error) {
    int status = 0;
    while (waitpid(process->pid, &status, WNOHANG) == 0)
        if (stop_wait(5 * US_PER_MS))
            return FAIL(error, ERROR_CONFLICT, "interrupted");
    process->pid = 0;
    return status == 0 || fail_with_log(process, error);
}
