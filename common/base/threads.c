#include "common/base/threads.h"

#include "common/base/clock.h"

#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

size_t threads_core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

typedef struct {
    size_t count;
    void (*work)(size_t index, void *context);
    void *context;
    atomic_size_t next;
} Shared;

static void *take_work(void *pointer) {
    Shared *shared = pointer;
    for (size_t index = shared->next++; index < shared->count; index = shared->next++)
        shared->work(index, shared->context);
    return nullptr;
}

void threads_share(size_t count, void (*work)(size_t index, void *context), void *context) {
    Shared shared = {count, work, context};
    g_autoptr(GPtrArray) helpers = g_ptr_array_new();
    while (helpers->len + 1 < MIN(count, threads_core_count()))
        g_ptr_array_add(helpers, g_thread_new("helper", take_work, &shared));
    take_work(&shared);
    for (size_t i = 0; i < helpers->len; i++)
        g_thread_join(helpers->pdata[i]);
}

Bell bell_new(void) {
    return (Bell){eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
}

void bell_clear(Bell *bell) {
    close(bell->descriptor);
}

void bell_ring(const Bell *bell) {
    eventfd_write(bell->descriptor, 1);
}

bool bell_wait(const Bell *bell, int64_t timeout_us) {
    poll(&(struct pollfd){.fd = bell->descriptor, .events = POLLIN}, 1, poll_timeout_ms(timeout_us));
    eventfd_t rings = 0;
    return eventfd_read(bell->descriptor, &rings) == 0;
}
