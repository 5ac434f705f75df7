#include "tests/support/ports.h"

#include "common/tasks/melt_pool/model_file.h"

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

void direct_agent_to(const CellAgent *agent, int port) {
    const char *path = format("%s/" AGENT_FILE, agent->folder);
    g_autoptr(Credentials) credentials = credentials_read_file(path, NULL);
    g_free(credentials->url);
    credentials->url = g_strdup_printf("https://127.0.0.1:%d", port);
    assert_succeeds(credentials_write_file(credentials, path, &error));
}

const char *patient_model(void) {
    const char *path = scratch("patient.model");
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return path;
    g_autoptr(Config) config = small_config();
    config->longest_gap_ms = 400;
    config->alarm.raise_ms = 10;
    g_autoptr(Model) model = untrained_model(config);
    assert_succeeds(model_write_file(model, path, &error));
    return path;
}

Process *predictor_with(const char *const *arguments) {
    static int count;
    Process *agent = process_new(scratch(format("predictor-%d.log", ++count)), program_path("weldloop-edge"),
                                 "predictor", "--model", patient_model(), "--threshold", "0.01", NULL);
    for (; *arguments; arguments++)
        process_add(agent, *arguments, NULL);
    assert_succeeds(process_start(kept_process(agent), &error));
    return agent;
}
