/* One parser, as the fuzzer and the tests feed it. Whatever the input, it must either succeed or say why not,
 * with no crash, leak or undefined behaviour. */
#pragma once

#include "tests/support/testing.h"

typedef struct {
    const char *name;
    bool (*read)(GBytes *input, GError **error);
    void (*sow)(GPtrArray *seeds); /* adds inputs (of GBytes) that are read with success */
    void (*start)(void);           /* these two may be NULL */
    void (*stop)(void);
} Target;

/* NULL-terminated. */
extern const Target *const targets[];

/* Starts the target, and returns its seeds. */
GPtrArray *target_start(const Target *target);

/* Aborts unless the target sets the error exactly when it fails. `error` may be NULL. */
bool target_read(const Target *target, const void *data, size_t size, GError **error);

/* For targets: the input as a file of this name, alone in its folder. Returns the path. */
const char *input_file(const char *name, GBytes *input);

void sow_text(GPtrArray *seeds, const char *text);
void sow_file(GPtrArray *seeds, const char *path);

/* tables.c */
extern const Target table_target, recording_target, matrix_target, tracks_target, path_target, gcode_target,
    settings_target;

/* images.c */
extern const Target npy_target, image_target, labelme_target;

/* models.c */
extern const Target safetensors_target, bundle_target, manifest_target;

/* messages.c */
extern const Target batch_target, statement_target, mqtt_target;

/* socket.c and api.c */
extern const Target socket_target, api_target;
