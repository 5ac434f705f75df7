#include "edge/source.h"

#include "common/base/clock.h"
#include "common/base/stop.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = TABLE_MOST_ROW_BYTES + 4, /* so that the table refuses a line that fills it */
    OWNER_AND_GROUP = 0660,
    BACKLOG = 4
};

struct Source {
    Table *table;
    GPtrArray *paths;
    size_t next_path;
    char *socket_path;
    int listener;
    int input;
    int output; /* of a stream */
    bool announced;
    bool input_ended;
    bool skipping; /* the rest of a line that was too long */
    bool waited;
    bool fresh;
    bool after_row; /* nothing has been taken since a row */
    char *bytes;    /* where expected bytes go */
    size_t bytes_expected;
    size_t bytes_taken;
    size_t start;
    size_t end;
    char buffer[BUFFER_BYTES];
};

static Source *source_new(void) {
    Source *source = g_new0(Source, 1);
    source->listener = source->input = -1;
    source->output = STDOUT_FILENO;
    return source;
}

Source *source_from_files(GPtrArray *paths) {
    Source *source = source_new();
    source->paths = g_ptr_array_ref(paths);
    return source;
}

Source *source_from_stream(const char *name, int input, int output) {
    Source *source = source_new();
    source->table = table_new_live(name);
    source->input = input;
    source->output = output;
    return source;
}

/* A socket that a killed agent left behind refuses connections. */
static void remove_if_abandoned(const struct sockaddr_un *address) {
    struct stat status;
    int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
        connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 && errno == ECONNREFUSED)
        unlink(address->sun_path);
    close(probe);
}

Source *source_from_socket(const char *path, GError **error) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return FAIL_NULL(error, ERROR_INVALID, "%s: a socket's path has at most %zu bytes", path,
                         sizeof address.sun_path - 1);
    remove_if_abandoned(&address);
    g_autoptr(Source) source = source_new();
    source->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(source->listener, (const struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(path, OWNER_AND_GROUP) != 0 || listen(source->listener, BACKLOG) != 0)
        return FAIL_NULL(error, ERROR_UNAVAILABLE, "cannot listen on %s: %s", path, g_strerror(errno));
    source->socket_path = g_strdup(path);
    return g_steal_pointer(&source);
}

void source_free(Source *source) {
    if (!source)
        return;
    if (source->socket_path)
        unlink(source->socket_path);
    if (source->listener >= 0)
        close(source->listener);
    if (source->input > STDIN_FILENO)
        close(source->input);
    g_clear_pointer(&source->paths, g_ptr_array_unref);
    table_free(source->table);
    g_free(source->socket_path);
    g_free(source);
}

static SourceEvent next_from_files(Source *source, GError **error) {
    if (!source->table) {
        if (source->next_path == source->paths->len)
            return SOURCE_FINISHED;
        source->table = table_open(source->paths->pdata[source->next_path++], error);
        return source->table ? SOURCE_OPENED : SOURCE_FAILED;
    }
    TableResult result = table_next(source->table, error);
    if (result != TABLE_NO_ROW)
        return result == TABLE_ROW ? SOURCE_ROW : SOURCE_FAILED;
    g_clear_pointer(&source->table, table_free);
    return SOURCE_CLOSED;
}

/* The next buffered line that holds something, or SOURCE_QUIET. */
static SourceEvent take_buffered_line(Source *source, GError **error) {
    while (source->start < source->end) {
        const char *line = source->buffer + source->start;
        size_t held = source->end - source->start;
        const char *newline = memchr(line, '\n', held);
        if (!newline && held < BUFFER_BYTES && !source->input_ended)
            break;
        size_t length = newline ? (size_t)(newline - line) + 1 : held;
        source->start += length;
        bool skipped = source->skipping;
        source->skipping = !newline && !source->input_ended;
        if (!skipped && length == strlen(SOURCE_NEW_TABLE) && memcmp(line, SOURCE_NEW_TABLE, length) == 0)
            return SOURCE_OPENED;
        TableResult result = skipped ? TABLE_NO_ROW : table_take_line(source->table, line, length, error);
        if (result == TABLE_FAILED)
            return SOURCE_BAD_LINE;
        if (result == TABLE_ROW) {
            source->fresh = source->waited;
            source->waited = false;
            source->after_row = true;
            bool mark = table_width(source->table) == 1 &&
                        g_ascii_strcasecmp(table_text(source->table, 0), "end") == 0;
            return mark ? SOURCE_END_MARK : SOURCE_ROW;
        }
    }
    return SOURCE_QUIET;
}

static SourceEvent take_buffered_bytes(Source *source, GError **error) {
    const size_t count = MIN(source->end - source->start, source->bytes_expected - source->bytes_taken);
    if (count && !source->bytes_taken && !source->after_row)
        source->fresh = source->waited;
    memcpy(source->bytes + source->bytes_taken, source->buffer + source->start, count);
    source->start += count;
    source->bytes_taken += count;
    const size_t taken = source->bytes_taken, expected = source->bytes_expected;
    if (taken < expected && !(source->input_ended && taken))
        return SOURCE_QUIET;
    source->bytes_expected = 0;
    source->waited = source->after_row = false;
    if (taken == expected)
        return SOURCE_BYTES;
    g_set_error(error, WELDLOOP_ERROR, ERROR_INVALID, "the input ended after %zu of a frame's %zu bytes",
                taken, expected);
    return SOURCE_BAD_LINE;
}

static void fill_buffer(Source *source) {
    memmove(source->buffer, source->buffer + source->start, source->end - source->start);
    source->end -= source->start;
    source->start = 0;
    ssize_t count = read(source->input, source->buffer + source->end, BUFFER_BYTES - source->end);
    source->end += MAX(count, 0);
    source->input_ended = count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
}

static SourceEvent close_input(Source *source) {
    if (source->listener < 0)
        return SOURCE_FINISHED;
    close(source->input);
    source->input = -1;
    source->start = source->end = source->bytes_expected = 0;
    source->input_ended = source->skipping = source->after_row = false;
    return SOURCE_CLOSED;
}

static SourceEvent accept_client(Source *source) {
    if (source->input >= 0)
        return close_input(source);
    source->input = accept4(source->listener, nullptr, nullptr, SOCK_CLOEXEC);
    setsockopt(source->input, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 2},
               sizeof(struct timeval));
    table_free(source->table);
    source->table = table_new_live(source->socket_path);
    return source->input >= 0 ? SOURCE_OPENED : SOURCE_QUIET;
}

static SourceEvent next_live(Source *source, int64_t timeout_us, GError **error) {
    if (source->listener < 0 && !source->announced) {
        source->announced = true;
        return SOURCE_OPENED;
    }
    const int64_t deadline_us = clock_steady_us() + timeout_us;
    for (;;) {
        SourceEvent event =
            (source->bytes_expected ? take_buffered_bytes : take_buffered_line)(source, error);
        if (event != SOURCE_QUIET)
            return event;
        if (source->input_ended)
            return close_input(source);
        struct pollfd watched[] = {
            {source->input, POLLIN, 0}, {source->listener, POLLIN, 0}, {stop_descriptor(), POLLIN, 0}};
        if (poll(watched, G_N_ELEMENTS(watched), 0) <= 0) {
            source->waited = true;
            poll(watched, G_N_ELEMENTS(watched), poll_timeout_ms(deadline_us - clock_steady_us()));
        }
        if (watched[0].revents && !watched[2].revents)
            fill_buffer(source);
        else
            return watched[1].revents ? accept_client(source) : SOURCE_QUIET;
    }
}

SourceEvent source_next(Source *source, int64_t timeout_us, GError **error) {
    if (stop_requested())
        return SOURCE_FINISHED;
    return source->paths ? next_from_files(source, error) : next_live(source, timeout_us, error);
}

void source_expect(Source *source, void *bytes, size_t count) {
    source->bytes = bytes;
    source->bytes_expected = count;
    source->bytes_taken = 0;
}

bool source_is_backed_up(const Source *source) {
    enum { LONGER_THAN_A_MARK = 64 };
    const size_t held = source->end - source->start;
    int waiting = 0;
    if (held < LONGER_THAN_A_MARK && poll(&(struct pollfd){source->input, POLLIN, 0}, 1, 1) > 0)
        ioctl(source->input, FIONREAD, &waiting);
    return held + (size_t)waiting >= LONGER_THAN_A_MARK;
}

void source_hang_up(Source *source) {
    source->start = source->end;
    source->input_ended = true;
}

Table *source_table(const Source *source) {
    return source->table;
}

const char *source_path(const Source *source) {
    return source->paths && source->next_path ? source->paths->pdata[source->next_path - 1] : nullptr;
}

bool source_row_is_fresh(const Source *source) {
    return source->fresh;
}

int source_output(const Source *source) {
    return source->listener >= 0 ? source->input : source->output;
}
