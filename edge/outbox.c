#include "edge/outbox.h"

#include "common/base/clock.h"
#include "edge/scheduling.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 20, READ_BYTES = 64 * 1024, WARNINGS_A_MINUTE = 20 };

typedef enum { DIRECT, START_WELD, SHOW, RECORD, END_WELD, WARN } Kind;

/* Small enough for a write to the pipe to be all or nothing. */
typedef struct {
    Kind kind;
    uint32_t size; /* of the whole event, as far as it is used */
    int64_t number;
    union {
        ChunkHead head;
        float values[OUTBOX_MOST_BYTES / sizeof(float)];
        char bytes[OUTBOX_MOST_BYTES];
    };
} Event;
static_assert(sizeof(Event) <= PIPE_BUF);

struct Outbox {
    OutboxStyle style;
    Recorder *recorder;
    int pipe[2];
    GThread *thread;
    atomic_int_fast64_t dropped;

    /* The inference thread's. */
    ChunkHead started;
    bool start_is_lost;

    /* The other thread's. */
    ChunkHead head;
    int output;
    int output_errno;
    GString *text;
    int64_t warnings_since_us;
    int warnings;
};

static bool post(Outbox *outbox, Kind kind, int64_t number, const void *data, size_t size) {
    Event event;
    event.kind = kind;
    event.size = offsetof(Event, bytes) + size;
    event.number = number;
    if (size > 0)
        memcpy(event.bytes, data, size);
    return write(outbox->pipe[1], &event, event.size) == event.size;
}

void outbox_direct(Outbox *outbox, int descriptor) {
    int copy = descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (!post(outbox, DIRECT, copy, nullptr, 0) && copy >= 0)
        close(copy);
}

void outbox_start_weld(Outbox *outbox, const ChunkHead *head) {
    outbox->started = *head;
    outbox->start_is_lost = !post(outbox, START_WELD, 0, head, sizeof *head);
}

/* Nothing of a weld may pass for part of the one before. */
static bool start_is_through(Outbox *outbox) {
    if (outbox->start_is_lost)
        outbox_start_weld(outbox, &outbox->started);
    return !outbox->start_is_lost;
}

void outbox_show(Outbox *outbox, const void *result, size_t size) {
    if (outbox->style.header && start_is_through(outbox))
        post(outbox, SHOW, 0, result, size);
}

void outbox_record(Outbox *outbox, int64_t time_us, const float *values, size_t count) {
    if (outbox->recorder &&
        !(start_is_through(outbox) && post(outbox, RECORD, time_us, values, count * sizeof(float))))
        outbox->dropped++;
}

void outbox_end_weld(Outbox *outbox) {
    post(outbox, END_WELD, 0, nullptr, 0);
}

void outbox_warn(Outbox *outbox, const char *message) {
    post(outbox, WARN, 0, message, MIN(strlen(message), OUTBOX_MOST_BYTES));
}

/* A socket's client that stops reading gets no more, so that it cannot hold up the records. */
static void write_text(Outbox *outbox) {
    for (size_t done = 0; outbox->output >= 0 && done < outbox->text->len;) {
        ssize_t written = write(outbox->output, outbox->text->str + done, outbox->text->len - done);
        if (written >= 0 || errno == EINTR) {
            done += MAX(written, 0);
            continue;
        }
        int cause = errno;
        if (shutdown(outbox->output, SHUT_WR) != 0)
            outbox->output_errno = cause;
        g_warning("no more results go to this reader: %s",
                  cause == EAGAIN ? "it has stopped reading" : g_strerror(cause));
        close(outbox->output);
        outbox->output = -1;
    }
    g_string_truncate(outbox->text, 0);
}

static void direct(Outbox *outbox, int descriptor) {
    write_text(outbox);
    if (outbox->output >= 0)
        close(outbox->output);
    outbox->output = descriptor;
    if (descriptor >= 0 && outbox->style.header)
        g_string_printf(outbox->text, "%s\n", outbox->style.header);
}

static void warn(Outbox *outbox, const Event *event) {
    if (clock_steady_us() - outbox->warnings_since_us > 60 * US_PER_S) {
        outbox->warnings_since_us = clock_steady_us();
        outbox->warnings = 0;
    }
    if (++outbox->warnings <= WARNINGS_A_MINUTE)
        g_warning("%.*s%s", (int)(event->size - offsetof(Event, bytes)), event->bytes,
                  outbox->warnings == WARNINGS_A_MINUTE ? " (no more of these for a minute)" : "");
}

static void handle(Outbox *outbox, const Event *event) {
    Recorder *recorder = outbox->recorder;
    switch (event->kind) {
    case DIRECT:
        direct(outbox, (int)event->number);
        break;
    case START_WELD:
        outbox->head = event->head;
        if (recorder)
            recorder_start_weld(recorder, &event->head, outbox->style.fields);
        break;
    case SHOW:
        if (outbox->output < 0)
            break;
        outbox->style.format(outbox->style.context, &outbox->head, event->bytes, outbox->text);
        g_string_append_c(outbox->text, '\n');
        break;
    case RECORD:
        recorder_add(recorder, event->number, event->values);
        break;
    case END_WELD:
        outbox->head.weld[0] = '\0';
        if (recorder)
            recorder_end_weld(recorder);
        break;
    case WARN:
        warn(outbox, event);
        if (recorder)
            recorder_count_dropped(recorder, 1);
        break;
    }
}

/* Handles the whole events, and returns how many bytes those were. */
static size_t handle_all(Outbox *outbox, const char *bytes, size_t count) {
    size_t done = 0;
    for (Event event; count - done >= offsetof(Event, bytes); done += event.size) {
        memcpy(&event, bytes + done, offsetof(Event, bytes));
        if (count - done < event.size)
            break;
        memcpy(&event, bytes + done, event.size);
        handle(outbox, &event);
    }
    return done;
}

static void *deliver(void *context) {
    Outbox *outbox = context;
    g_autofree char *buffer = g_malloc(READ_BYTES);
    if (!outbox->style.header)
        run_in_background();
    for (size_t held = 0;;) {
        int64_t wait_us = outbox->recorder ? recorder_tick(outbox->recorder) : INT64_MAX;
        if (poll(&(struct pollfd){.fd = outbox->pipe[0], .events = POLLIN}, 1, poll_timeout_ms(wait_us)) <= 0)
            continue;
        ssize_t count = read(outbox->pipe[0], buffer + held, READ_BYTES - held);
        if (outbox->recorder)
            recorder_count_dropped(outbox->recorder, atomic_exchange(&outbox->dropped, 0));
        if (count <= 0)
            return nullptr;
        held += count;
        size_t done = handle_all(outbox, buffer, held);
        memmove(buffer, buffer + done, held -= done);
        write_text(outbox);
    }
}

Outbox *outbox_new(const OutboxStyle *style, Recorder *recorder, bool lossless) {
    Outbox *outbox = g_new(Outbox, 1);
    *outbox = (Outbox){*style, recorder, .output = -1, .text = g_string_new(nullptr)};
    if (pipe2(outbox->pipe, O_CLOEXEC) != 0)
        g_error("cannot make a pipe: %s", g_strerror(errno));
    fcntl(outbox->pipe[1], F_SETPIPE_SZ, PIPE_BYTES);
    fcntl(outbox->pipe[1], F_SETFL, lossless ? 0 : O_NONBLOCK);
    outbox->thread = g_thread_new("outbox", deliver, outbox);
    return outbox;
}

bool outbox_close(Outbox *outbox, GError **error) {
    close(outbox->pipe[1]);
    g_thread_join(outbox->thread);
    direct(outbox, -1);
    close(outbox->pipe[0]);
    g_string_free(outbox->text, TRUE);
    int cause = outbox->output_errno;
    g_free(outbox);
    return cause == 0 || FAIL(error, ERROR_UNAVAILABLE, "cannot write the results: %s", g_strerror(cause));
}

void outbox_count_dropped(Outbox *outbox) {
    outbox->dropped++;
}
