/* A whole predictor, in a thread of this process. Each input is what one client sends to its socket. */
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/stop.h"
#include "edge/commands.h"
#include "tests/fuzz/target.h"
#include "tests/support/tiny_models.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static GThread *agent;
static struct sockaddr_un address = {.sun_family = AF_UNIX};

static void *serve(void *model) {
    char *argv[] = {"predictor", "--model", model, "--socket", address.sun_path, nullptr};
    g_autoptr(GError) error = nullptr;
    if (!predictor_command(G_N_ELEMENTS(argv) - 1, argv, &error) || !stop_requested())
        g_error("the agent has ended: %s", error ? error->message : "unasked");
    return nullptr;
}

static void start(void) {
    const char *model = scratch("socket.model");
    assert_succeeds(file_write(model, tiny_model_file(MELT_POOL_TASK), FILE_PRIVATE, &error));
    g_strlcpy(address.sun_path, scratch("socket"), sizeof address.sun_path);
    agent = g_thread_new("agent", serve, (char *)model);
}

static void stop(void) {
    raise(SIGTERM); /* which the agent has caught since its start */
    g_thread_join(agent);
}

/* The agent may hang up early. */
static bool converse(GBytes *input, [[maybe_unused]] GError **error) {
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    while (connect(client, (const struct sockaddr *)&address, sizeof address) != 0)
        if (stop_wait(US_PER_MS)) /* the agent has taken Ctrl-C from the fuzzer */
            _exit(EXIT_FAILURE);
    send(client, g_bytes_get_data(input, nullptr), g_bytes_get_size(input), MSG_NOSIGNAL);
    shutdown(client, SHUT_WR);
    for (char answers[4096]; read(client, answers, sizeof answers) > 0;)
        continue;
    close(client);
    return true;
}

static void sow(GPtrArray *seeds) {
    sow_text(seeds, "1,2,3\n1,2,4\n1,2,5\n1,2,6\nend\n1;2,5;3\n");
    sow_text(seeds, "time_s,weld,condition,speed_mm_s,tilt_deg,intervened," TINY_FEATURES "\n"
                    "10.00,w1,flat,3,45,0,1,2,3\n10.01,w1,flat,3,45,0,1,2,3\n10.03,w1,flat,3,45,1,1,2,3\n"
                    "10.04,w1,flat,3,45,0,1,2,3\n\f\ntime," TINY_FEATURES "\n2026-03-01T10:00:00Z,1,2,3\n");
    g_autoptr(GBytes) png = tiny_frame_png();
    GString *frames = g_string_new(format("time_s,image_bytes\n1.5,%zu\n", g_bytes_get_size(png)));
    g_string_append_len(frames, g_bytes_get_data(png, nullptr), (gssize)g_bytes_get_size(png));
    g_ptr_array_add(seeds, g_string_free_to_bytes(g_string_append(frames, "end\n")));
}

const Target socket_target = {"socket", converse, sow, start, stop};
