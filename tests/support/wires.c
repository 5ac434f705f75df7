#include "tests/support/wires.h"

#include "tests/support/ports.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PATIENCE_MS = 120000, RECORD_BYTES = 16384 };

static SSL_CTX *make_context(void) {
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL_CTX_set_read_ahead(context, 1);
    return context;
}

Wire *wire_open(bool greet) {
    static SSL_CTX *context;
    context = context ? context : make_context();
    Wire *wire = g_new(Wire, 1);
    *wire = (Wire){connect_to_port(strrchr(plant->credentials->url, ':') + 1),
                   greet ? SSL_new(context) : nullptr, g_string_new(nullptr)};
    setsockopt(wire->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    assert_true(!greet || (SSL_set_fd(wire->tls, wire->socket) == 1 && SSL_connect(wire->tls) == 1));
    fcntl(wire->socket, F_SETFL, O_NONBLOCK);
    return wire;
}

void wire_close(Wire *wire) {
    SSL_free(wire->tls);
    close(wire->socket);
    g_string_free(wire->reply, TRUE);
    g_free(wire);
}

static void wait_for(const Wire *wire, short event) {
    assert_int_equal(poll(&(struct pollfd){wire->socket, event, 0}, 1, PATIENCE_MS), 1);
}

bool wire_write(Wire *wire, const void *data, size_t size) {
    int written = 0;
    while ((written = SSL_write(wire->tls, data, (int)size)) <= 0 &&
           SSL_get_error(wire->tls, written) == SSL_ERROR_WANT_WRITE)
        wait_for(wire, POLLOUT);
    ERR_clear_error();
    return written > 0;
}

bool wire_send(Wire *wire, const char *path, const Hex *token, GBytes *body) {
    size_t size = 0;
    const char *data = body ? g_bytes_get_data(body, &size) : "";
    g_autoptr(GString) request = g_string_sized_new(size + 256);
    g_string_printf(
        request,
        "%s %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %zu\r\n\r\n",
        body ? "POST" : "GET", path, token->text, size);
    g_string_append_len(request, data, (gssize)size);
    g_string_truncate(wire->reply, 0);
    return wire_write(wire, request->str, request->len);
}

static bool is_whole(const GString *reply) {
    static const char label[] = "Content-Length: ";
    const char *length = strstr(reply->str, label);
    const char *end = strstr(reply->str, "\r\n\r\n");
    size_t body_bytes = length ? g_ascii_strtoull(length + strlen(label), nullptr, 10) : 0;
    return end && (size_t)(end + 4 - reply->str) + body_bytes <= reply->len;
}

int wire_receive(Wire *wire) {
    char buffer[RECORD_BYTES];
    while (!is_whole(wire->reply)) {
        int size = SSL_read(wire->tls, buffer, sizeof buffer);
        if (size <= 0) {
            bool open = SSL_get_error(wire->tls, size) == SSL_ERROR_WANT_READ;
            ERR_clear_error();
            return open ? 0 : -1;
        }
        g_string_append_len(wire->reply, buffer, size);
    }
    return (int)g_ascii_strtoll(wire->reply->str + strlen("HTTP/1.1 "), nullptr, 10);
}

int wire_await(Wire *wire) {
    int status = 0;
    while (!(status = wire_receive(wire)))
        wait_for(wire, POLLIN);
    return status;
}
