#include "tests/fuzz/target.h"

#include "common/base/files.h"

#include <unistd.h>

/* The socket is last, since stopping its agent is a request to the whole process. */
const Target *const targets[] = {
    &table_target,       &recording_target, &matrix_target,   &tracks_target, &path_target,
    &gcode_target,       &settings_target,  &npy_target,      &image_target,  &labelme_target,
    &safetensors_target, &bundle_target,    &manifest_target, &batch_target,  &statement_target,
    &mqtt_target,        &api_target,       &socket_target,   nullptr,
};

/* Warnings are what bad input should cause. A critical one is a wrong call into GLib. */
static void on_log(const char *domain, GLogLevelFlags level, const char *message, void *context) {
    if (level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL))
        g_log_default_handler(domain, level, message, context);
}

GPtrArray *target_start(const Target *target) {
    g_log_set_default_handler(on_log, nullptr);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    if (target->start)
        target->start();
    GPtrArray *seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    target->sow(seeds);
    return seeds;
}

bool target_read(const Target *target, const void *data, size_t size, GError **error) {
    g_autoptr(GBytes) input = g_bytes_new(data, size);
    GError *cause = nullptr;
    bool read = target->read(input, &cause);
    if (read == (cause != nullptr))
        g_error("%s %s", target->name, read ? "succeeded with an error" : "failed without a message");
    if (cause)
        g_propagate_error(error, cause);
    return read;
}

const char *input_file(const char *name, GBytes *input) {
    const char *path = scratch(format("%s/%s", name, name));
    assert_succeeds(folder_make(scratch(name), &error));
    unlink(path); /* GLib 2.74 would not shorten it */
    assert_succeeds(g_file_set_contents_full(path, g_bytes_get_data(input, nullptr),
                                             (gssize)g_bytes_get_size(input), G_FILE_SET_CONTENTS_NONE,
                                             FILE_PRIVATE, &error));
    return path;
}

void sow_text(GPtrArray *seeds, const char *text) {
    g_ptr_array_add(seeds, g_bytes_new(text, strlen(text)));
}

void sow_file(GPtrArray *seeds, const char *path) {
    GBytes *content = nullptr;
    assert_succeeds((content = file_read(path, SIZE_MAX / 2, &error)));
    g_ptr_array_add(seeds, content);
}
