#include "common/base/stop.h"

#include "common/base/clock.h"

#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

static atomic_bool requested;
static int descriptor = -1;

static void on_signal([[maybe_unused]] int number) {
    requested = true;
    eventfd_write(descriptor, 1);
}

void stop_on_signals(void) {
    descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    struct sigaction inherited;
    sigaction(SIGHUP, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &action, nullptr);
    signal(SIGPIPE, SIG_IGN);
}

bool stop_requested(void) {
    return requested;
}

int stop_descriptor(void) {
    return descriptor;
}

bool stop_wait(int64_t timeout_us) {
    struct pollfd watched = {.fd = descriptor, .events = POLLIN};
    struct timespec timeout = {timeout_us / US_PER_S, timeout_us % US_PER_S * 1000};
    if (timeout_us > 0)
        ppoll(&watched, 1, &timeout, nullptr);
    return requested;
}
