/* JSON values, on jansson, with this product's errors. */
#pragma once

#include "common/base/error.h"

#include <inttypes.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

json_t *json_parse(const char *text, size_t length, GError **error);
json_t *json_parse_bytes(GBytes *bytes, GError **error);

/* One line, with enough digits to give every float back exactly. */
char *json_text(const json_t *value);
GBytes *json_bytes(const json_t *value);

/* One line on standard output, with reals rounded for reading. */
void json_print(const json_t *value);

/* A file that holds an object with this "version". Another version is refused. */
json_t *json_read_file(const char *path, int version, GError **error);

/* Durable, and for this user alone. */
[[nodiscard]] bool json_write_file(const char *path, const json_t *value, GError **error);

/* json_unpack(), with a GError. */
[[nodiscard]] bool json_read(const json_t *value, GError **error, const char *format, ...);

/* A member of an object, or NULL, 0, false or NaN where it is absent or of another type. */
const char *json_get_text(const json_t *object, const char *key);
int64_t json_get_integer(const json_t *object, const char *key);
bool json_get_flag(const json_t *object, const char *key);
double json_get_number(const json_t *object, const char *key);

/* Null for NaN and infinities, which JSON cannot hold. */
json_t *json_number(double value);

json_t *json_floats(const float *values, size_t count);

/* Fails unless `array` holds exactly `count` finite floats. */
[[nodiscard]] bool json_read_floats(const json_t *array, float *values, size_t count, GError **error);
