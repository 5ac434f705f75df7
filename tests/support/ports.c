#include "tests/support/ports.h"

#include "common/tasks/melt_pool/model_file.h"

#include <netinet/in.h>
#include <unistd.h>

const char *free_port(void) {
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(probe, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(getsockname(probe, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    close(probe);
    return format("%d", ntohs(address.sin_port));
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
    Process *agent = process_new(scratch(format("predictor-%d.log", ++count)), BIN_DIR "/weldloop-edge",
                                 "predictor", "--model", patient_model(), "--threshold", "0.01", NULL);
    for (; *arguments; arguments++)
        process_add(agent, *arguments, NULL);
    assert_succeeds(process_start(kept_process(agent), &error));
    return agent;
}
