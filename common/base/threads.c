#include "common/base/threads.h"

#include "common/base/clock.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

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
