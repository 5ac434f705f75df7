#include "edge/melt_pool/modbus.h"

#include "common/base/clock.h"
#include "common/base/command.h"
#include "edge/melt_pool/registers.h"

#include <errno.h>
#include <modbus/modbus.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_CLIENTS = 16 };

typedef struct {
    Modbus *modbus;
    int socket;
    GThread *thread;              /* NULL if the place is free */
    atomic_int_fast64_t heard_us; /* 0 once the client has gone */
} Peer;

struct Modbus {
    Panel *panel;
    Health *health;
    int listener;
    Bell ended;
    GThread *thread;
    Peer peers[MOST_CLIENTS];

    GMutex lock; /* makes each request whole */
    uint16_t registers[REGISTER_COUNT];
    Controls controls;
};

static int answer_read(Modbus *modbus, modbus_t *context, const uint8_t *request, int length) {
    g_autoptr(json_t) faults = health_faults(modbus->health);
    PanelView view = panel_view(modbus->panel);
    LOCKED(&modbus->lock);
    registers_show(modbus->registers, &view, faults);
    modbus_mapping_t all = {.nb_registers = REGISTER_COUNT,
                            .tab_registers = modbus->registers,
                            .nb_input_registers = REGISTER_COUNT,
                            .tab_input_registers = modbus->registers};
    return modbus_reply(context, request, length, &all);
}

/* The values are taken here, not by the library, so that the panel has them before the client has its answer.
 */
static int answer_write(Modbus *modbus, modbus_t *context, const uint8_t *request, int length) {
    const uint8_t *body = request + modbus_get_header_length(context);
    bool single = body[0] == MODBUS_FC_WRITE_SINGLE_REGISTER;
    size_t first = MODBUS_GET_INT16_FROM_INT8(body, 1);
    size_t count = single ? 1 : MODBUS_GET_INT16_FROM_INT8(body, 3);
    if (first < FIRST_CONTROL || first + count > REGISTER_COUNT)
        return modbus_reply_exception(context, request, MODBUS_EXCEPTION_ILLEGAL_DATA_ADDRESS);
    if (count == 0 || (!single && body[5] != 2 * count))
        return modbus_reply_exception(context, request, MODBUS_EXCEPTION_ILLEGAL_DATA_VALUE);
    LOCKED(&modbus->lock);
    for (size_t i = 0; i < count; i++)
        modbus->registers[first + i] = MODBUS_GET_INT16_FROM_INT8(body, (single ? 3 : 6) + 2 * i);
    registers_take(modbus->registers, first, &modbus->controls);
    panel_set_controls(modbus->panel, &modbus->controls);
    return modbus_reply(
        context, request, length,
        &(modbus_mapping_t){.nb_registers = REGISTER_COUNT, .tab_registers = modbus->registers});
}

static int answer(Modbus *modbus, modbus_t *context, const uint8_t *request, int length) {
    switch (request[modbus_get_header_length(context)]) {
    case MODBUS_FC_READ_HOLDING_REGISTERS:
    case MODBUS_FC_READ_INPUT_REGISTERS:
        return answer_read(modbus, context, request, length);
    case MODBUS_FC_WRITE_SINGLE_REGISTER:
    case MODBUS_FC_WRITE_MULTIPLE_REGISTERS:
        return answer_write(modbus, context, request, length);
    default:
        modbus_flush(context); /* the library cannot know where such a request ends */
        return modbus_reply_exception(context, request, MODBUS_EXCEPTION_ILLEGAL_FUNCTION);
    }
}

static void *serve_peer(void *pointer) {
    Peer *peer = pointer;
    modbus_t *context = modbus_new_tcp(nullptr, 0);
    modbus_set_socket(context, peer->socket);
    modbus_set_response_timeout(context, 0, 1); /* it sleeps this long before refusing a request */
    uint8_t request[MODBUS_TCP_MAX_ADU_LENGTH];
    for (int length; (length = modbus_receive(context, request)) > 0 &&
                     answer(peer->modbus, context, request, length) >= 0;)
        peer->heard_us = clock_steady_us();
    modbus_free(context);
    shutdown(peer->socket, SHUT_RDWR);
    peer->heard_us = 0;
    return nullptr;
}

static void dismiss(Peer *peer) {
    if (!peer->thread)
        return;
    shutdown(peer->socket, SHUT_RDWR);
    g_thread_join(g_steal_pointer(&peer->thread));
    close(peer->socket);
}

/* A controller that restarts leaves its old connection behind, so the longest silent makes room. */
static void admit(Modbus *modbus, int socket) {
    Peer *peer = modbus->peers;
    for (size_t i = 1; i < MOST_CLIENTS; i++)
        if (modbus->peers[i].heard_us < peer->heard_us)
            peer = &modbus->peers[i];
    dismiss(peer);
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    *peer = (Peer){modbus, socket, .heard_us = clock_steady_us()};
    peer->thread = g_thread_new("modbus client", serve_peer, peer);
}

static void *listen_for_peers(void *pointer) {
    Modbus *modbus = pointer;
    struct pollfd watched[] = {{modbus->listener, POLLIN}, {modbus->ended.descriptor, POLLIN}};
    while (!watched[1].revents) {
        int socket = poll(watched, G_N_ELEMENTS(watched), -1) > 0 && watched[0].revents
                         ? accept4(modbus->listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)
                         : -1;
        if (socket >= 0)
            admit(modbus, socket);
    }
    return nullptr;
}

static int open_listener(const char *address, GError **error) {
    g_autofree char *url = g_strconcat("modbus://", address, nullptr);
    g_autofree char *host = nullptr;
    int port = -1;
    if (!g_uri_split_network(url, G_URI_FLAGS_NONE, nullptr, &host, &port, nullptr) || !*host || port <= 0) {
        (void)FAIL_USAGE(error, "--modbus is \"%s\", expected HOST:PORT, as in 192.168.0.10:502", address);
        return -1;
    }
    g_autofree char *service = g_strdup_printf("%d", port);
    modbus_t *context = modbus_new_tcp_pi(host, service);
    int listener = modbus_tcp_pi_listen(context, MOST_CLIENTS);
    if (listener < 0)
        g_set_error(error, WELDLOOP_ERROR, ERROR_UNAVAILABLE, "cannot serve Modbus on %s: %s", address,
                    errno == ECONNREFUSED ? "no such host" : g_strerror(errno));
    modbus_free(context);
    return listener;
}

Modbus *modbus_start(const char *address, Panel *panel, Health *health, GError **error) {
    int listener = open_listener(address, error);
    if (listener < 0)
        return nullptr;
    Modbus *modbus = g_new(Modbus, 1);
    *modbus = (Modbus){panel, health, listener, bell_new(), .controls = controls_blank()};
    g_mutex_init(&modbus->lock);
    modbus->thread = g_thread_new("modbus", listen_for_peers, modbus);
    g_message("serving Modbus on %s", address);
    return modbus;
}

void modbus_stop(Modbus *modbus) {
    bell_ring(&modbus->ended);
    g_thread_join(modbus->thread);
    for (size_t i = 0; i < MOST_CLIENTS; i++)
        dismiss(&modbus->peers[i]);
    close(modbus->listener);
    bell_clear(&modbus->ended);
    g_mutex_clear(&modbus->lock);
    g_free(modbus);
}
