#include "tests/support/peer.h"

#include "common/base/files.h"
#include "common/formats/safetensors.h"
#include "tests/support/testing.h"

static const char *save(const char *name, const Tensors *tensors) {
    g_autoptr(GBytes) file = safetensors_encode(tensors, nullptr);
    assert_succeeds(file_write(scratch(name), file, FILE_PRIVATE, &error));
    return scratch(name);
}

Peer peer_start(const char *script, const Tensors *weights, const Tensors *inputs) {
    const char *arguments[] = {format("%s/bin/python", g_getenv("WELDLOOP_PEERS")),
                               "-B",
                               format(SOURCE_DIR "/tests/bench/%s", script),
                               save("weights", weights),
                               save("inputs", inputs),
                               nullptr};
    /* As our trainer does, so that a peer does not lose time faulting its buffers in again. */
    g_setenv("MALLOC_MMAP_THRESHOLD_", "33554432", TRUE);
    g_setenv("MALLOC_TRIM_THRESHOLD_", "1073741824", TRUE);
    int in = -1;
    int out = -1;
    assert_succeeds(g_spawn_async_with_pipes(nullptr, (char **)arguments, nullptr, 0, nullptr, nullptr,
                                             nullptr, &in, &out, nullptr, &error));
    return (Peer){fdopen(in, "w"), fdopen(out, "r")};
}

void peer_stop(Peer *peer) {
    fclose(peer->requests);
    fclose(peer->replies);
}

void peer_ask(const Peer *peer, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    vfprintf(peer->requests, pattern, arguments);
    va_end(arguments);
    fputc('\n', peer->requests);
    fflush(peer->requests);
}

void peer_read(const Peer *peer, GArray *numbers) {
    g_autofree char *line = nullptr;
    assert_true(getline(&line, &(size_t){}, peer->replies) > 0);
    g_autoptr(json_t) list = last_line_json(line);
    for (size_t i = 0; i < json_array_size(list); i++)
        g_array_append_vals(numbers, &(float){(float)json_number_value(json_array_get(list, i))}, 1);
}
