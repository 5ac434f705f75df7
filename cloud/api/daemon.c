#include "cloud/api/daemon.h"

#include "common/base/threads.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum { MOST_CONNECTIONS = 30000, SPARE_DESCRIPTORS = 64 };

/* Forward secrecy and AEAD alone. The ready-made SECURE128 settles on P-384, whose handshakes are dearer. */
static const char tls_priorities[] =
    "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-KX-ALL:+ECDHE-ECDSA:+ECDHE-RSA:"
    "-CIPHER-ALL:+AES-128-GCM:+AES-256-GCM:+CHACHA20-POLY1305:"
    "-GROUP-ALL:+GROUP-X25519:+GROUP-SECP256R1:+GROUP-SECP384R1:"
    "-SIGN-RSA-SHA1:-SIGN-ECDSA-SHA1:%SERVER_PRECEDENCE";

struct Daemon {
    DaemonPlan plan;
    struct MHD_Daemon *library;
    GThread *thread;
    Bell resumed;
    atomic_bool stopped;
    int fruitless_turns;
};

unsigned daemon_most_connections(void) {
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
    return MIN(descriptors.rlim_max - SPARE_DESCRIPTORS, MOST_CONNECTIONS);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data, size_t *size,
                                  void **state) {
    Daemon *daemon = context;
    daemon->fruitless_turns = 0;
    return daemon->plan.on_request(daemon->plan.context, connection, path, method, version, data, size,
                                   state);
}

Daemon *daemon_new(const DaemonPlan *plan) {
    g_autofree Daemon *daemon = g_new(Daemon, 1);
    *daemon = (Daemon){*plan};
    /* clang-format off */
    daemon->library = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_TLS | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr, on_request, daemon,
        MHD_OPTION_LISTEN_SOCKET, fcntl(plan->listener, F_DUPFD_CLOEXEC, 0),
        MHD_OPTION_HTTPS_MEM_KEY, plan->identity,
        MHD_OPTION_HTTPS_MEM_CERT, plan->identity,
        MHD_OPTION_HTTPS_PRIORITIES, tls_priorities,
        MHD_OPTION_CONNECTION_LIMIT, daemon_most_connections(),
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)DAEMON_SILENCE_S,
        MHD_OPTION_NOTIFY_CONNECTION, plan->on_connection, plan->context,
        MHD_OPTION_NOTIFY_COMPLETED, plan->on_end, plan->context,
        MHD_OPTION_END);
    /* clang-format on */
    return daemon->library ? g_steal_pointer(&daemon) : nullptr;
}

/* The library takes a connection that is in the middle of its handshake for always ready, and its own loop
 * would spin for as long as a client likes. So this one naps when turns bring no requests. Any event ends a
 * nap. */
static void *tend_connections(void *context) {
    enum { TURNS_TO_A_NAP = 16, NAP_MS = 2, LONGEST_WAIT_MS = 1000 };
    Daemon *daemon = context;
    struct pollfd events[] = {
        {MHD_get_daemon_info(daemon->library, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0},
        {daemon->resumed.descriptor, POLLIN, 0}};
    while (!daemon->stopped) {
        MHD_run(daemon->library);
        MHD_UNSIGNED_LONG_LONG wait_ms = LONGEST_WAIT_MS;
        MHD_get_timeout(daemon->library, &wait_ms);
        if (wait_ms == 0 && ++daemon->fruitless_turns < TURNS_TO_A_NAP)
            continue;
        daemon->fruitless_turns = 0;
        if (poll(events, G_N_ELEMENTS(events), (int)CLAMP(wait_ms, NAP_MS, LONGEST_WAIT_MS)) > 0 &&
            events[1].revents)
            bell_wait(&daemon->resumed, 0);
    }
    /* The last replies. */
    for (int turn = 0; turn < TURNS_TO_A_NAP; turn++)
        MHD_run(daemon->library);
    return nullptr;
}

void daemon_run(Daemon *daemon) {
    daemon->resumed = bell_new();
    daemon->thread = g_thread_new("connections", tend_connections, daemon);
}

void daemon_wake(Daemon *daemon) {
    bell_ring(&daemon->resumed);
}

void daemon_free(Daemon *daemon) {
    daemon->stopped = true;
    daemon_wake(daemon);
    g_thread_join(daemon->thread);
    MHD_stop_daemon(daemon->library);
    bell_clear(&daemon->resumed);
    g_free(daemon);
}
