#include "tests/support/relay.h"

#include "common/base/clock.h"
#include "tests/support/ports.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* The relay cannot see into TLS, and knows a batch by its size. */
enum { LEAST_BATCH_BYTES = 2000, LOOK_MS = 50, SLOW_US_A_BYTE = 50, SLOW_DELAY_US = 100000 };
enum { AGENT, SERVER };

struct Relay {
    int listener;
    struct sockaddr_in server;
    _Atomic LinkState state;
    atomic_int_fast64_t lost_receipts;
    GThread *acceptor;
    GThreadPool *carriers;
};

/* False once the connection is to end. `asked` counts the bytes of the latest request. */
static bool pass_on(Relay *relay, const struct pollfd *ends, size_t from, ssize_t *asked) {
    char bytes[4096];
    ssize_t count = read(ends[from].fd, bytes, sizeof bytes);
    if (count <= 0)
        return false;
    if (from == SERVER && relay->state == LINK_LOSES_RECEIPTS && *asked >= LEAST_BATCH_BYTES) {
        relay->lost_receipts++;
        return false;
    }
    if (relay->state == LINK_SLOW)
        g_usleep(count * SLOW_US_A_BYTE + (from == SERVER || *asked == 0 ? SLOW_DELAY_US : 0));
    *asked = from == AGENT ? *asked + count : 0;
    return send(ends[!from].fd, bytes, count, MSG_NOSIGNAL) == count;
}

static void carry(void *accepted, void *context) {
    Relay *relay = context;
    struct pollfd ends[] = {{GPOINTER_TO_INT(accepted), POLLIN},
                            {socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), POLLIN}};
    bool open = connect(ends[SERVER].fd, (struct sockaddr *)&relay->server, sizeof relay->server) == 0;
    for (ssize_t asked = 0; open && relay->state != LINK_CUT;) {
        poll(ends, G_N_ELEMENTS(ends), LOOK_MS);
        while (relay->state == LINK_SILENT)
            g_usleep(LOOK_MS * US_PER_MS);
        for (size_t from = AGENT; from <= SERVER; from++)
            open = open && relay->state != LINK_CUT &&
                   (!ends[from].revents || pass_on(relay, ends, from, &asked));
    }
    close(ends[AGENT].fd);
    close(ends[SERVER].fd);
}

static void *accept_all(void *context) {
    Relay *relay = context;
    for (int accepted; (accepted = accept4(relay->listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;)
        g_thread_pool_push(relay->carriers, GINT_TO_POINTER(accepted), nullptr);
    return nullptr;
}

Relay *relay_for(const CellAgent *agent) {
    Relay *relay = g_new0(Relay, 1);
    int port = 0;
    relay->listener = listen_on_loopback(&port);
    relay->server =
        loopback_address((int)g_ascii_strtoll(strrchr(plant->credentials->url, ':') + 1, nullptr, 10));
    relay->carriers = g_thread_pool_new(carry, relay, -1, FALSE, nullptr);
    relay->acceptor = g_thread_new("relay", accept_all, relay);
    direct_agent_to(agent, port);
    return relay;
}

void relay_free(Relay *relay) {
    relay->state = LINK_CUT;
    shutdown(relay->listener, SHUT_RDWR);
    g_thread_join(relay->acceptor);
    g_thread_pool_free(relay->carriers, FALSE, TRUE);
    close(relay->listener);
    g_free(relay);
}

void relay_set(Relay *relay, LinkState state) {
    relay->state = state;
}

int64_t relay_lost_receipts(const Relay *relay) {
    return relay->lost_receipts;
}
