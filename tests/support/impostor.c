#include "tests/support/impostor.h"

#include "tests/support/ports.h"

#include <microhttpd.h>

struct Impostor {
    struct MHD_Daemon *daemon;
    _Atomic(const char *) orders; /* NULL before the first */
};

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              [[maybe_unused]] const char *method, [[maybe_unused]] const char *version,
                              [[maybe_unused]] const char *body, [[maybe_unused]] size_t *body_bytes,
                              [[maybe_unused]] void **request) {
    const char *orders = ((Impostor *)context)->orders;
    if (!orders || !g_str_equal(path, "/v1/assignment"))
        return MHD_NO;
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(orders), (void *)orders, MHD_RESPMEM_PERSISTENT);
    enum MHD_Result result = MHD_queue_response(connection, MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    return result;
}

Impostor *impostor_for(const CellAgent *agent, const Keys *keys) {
    Impostor *impostor = g_new0(Impostor, 1);
    int port = 0;
    int listener = listen_on_loopback(&port);
    impostor->daemon = MHD_start_daemon(MHD_USE_TLS | MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_ITC, 0,
                                        nullptr, nullptr, answer, impostor, MHD_OPTION_LISTEN_SOCKET,
                                        listener, MHD_OPTION_HTTPS_MEM_KEY, keys->server_identity,
                                        MHD_OPTION_HTTPS_MEM_CERT, keys->server_identity, MHD_OPTION_END);
    assert_non_null(impostor->daemon);
    direct_agent_to(agent, port);
    return impostor;
}

void impostor_free(Impostor *impostor) {
    MHD_stop_daemon(impostor->daemon);
    g_free(impostor);
}

void impostor_assign(Impostor *impostor, const SigningKey *key, const Assignment *assignment) {
    g_autofree char *statement = assignment_sign(key, assignment);
    impostor->orders = format("{\"assignment\": \"%s\"}", statement);
}
