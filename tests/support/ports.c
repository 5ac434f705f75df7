#include "tests/support/ports.h"

#include <sys/un.h>
#include <unistd.h>

struct sockaddr_in loopback_address(int port) {
    return (struct sockaddr_in){AF_INET, htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int listen_on_loopback(int *port) {
    struct sockaddr_in address = loopback_address(0);
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, SOMAXCONN), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    *port = ntohs(address.sin_port);
    return listener;
}

const char *free_port(void) {
    int port = 0;
    close(listen_on_loopback(&port));
    return format("%d", port);
}

static int connected(int descriptor, const void *address, socklen_t size) {
    if (connect(descriptor, address, size) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

int connect_to_port(const char *port) {
    struct sockaddr_in address = loopback_address((int)strtol(port, nullptr, 10));
    int descriptor = connected(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), &address, sizeof address);
    assert_true(descriptor >= 0);
    return descriptor;
}

int connect_to_path(const char *path, int flags) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    return connected(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), &address, sizeof address);
}

void direct_agent_to(const CellAgent *agent, int port) {
    const char *path = format("%s/" AGENT_FILE, agent->folder);
    g_autoptr(Credentials) credentials = credentials_read_file(path, nullptr);
    g_free(credentials->url);
    credentials->url = g_strdup_printf("https://127.0.0.1:%d", port);
    assert_succeeds(credentials_write_file(credentials, path, &error));
}
