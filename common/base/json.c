#include "common/base/json.h"

#include "common/base/files.h"
#include "common/base/version.h"

#include <math.h>

json_t *json_parse(const char *text, size_t length, GError **error) {
    json_error_t problem;
    json_t *value = json_loadb(text ? text : "", length, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &problem);
    if (!value)
        return FAIL_NULL(error, ERROR_INVALID, "bad JSON at byte %d: %s", problem.position, problem.text);
    return value;
}

json_t *json_parse_bytes(GBytes *bytes, GError **error) {
    return json_parse(g_bytes_get_data(bytes, nullptr), g_bytes_get_size(bytes), error);
}

char *json_text(const json_t *value) {
    return json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

GBytes *json_bytes(const json_t *value) {
    char *text = json_text(value);
    return g_bytes_new_take(text, strlen(text));
}

void json_print(const json_t *value) {
    json_dumpf(value, stdout, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
    putchar('\n');
}

json_t *json_read_file(const char *path, int version, GError **error) {
    g_autofree char *text = file_read_text(path, error);
    if (!text)
        return nullptr;
    json_error_t problem;
    g_autoptr(json_t) value = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    if (!value) /* The parser's own message would quote the file, which may hold a secret. */
        return FAIL_NULL(error, ERROR_INVALID, "%s is damaged: it is not JSON at line %d, column %d", path,
                         problem.line, problem.column);
    return version_check(path, json_get_integer(value, "version"), version, error) ? g_steal_pointer(&value)
                                                                                   : nullptr;
}

bool json_write_file(const char *path, const json_t *value, GError **error) {
    g_autofree char *text = json_dumps(value, JSON_INDENT(2));
    return file_write_text(path, text, FILE_PRIVATE, error);
}

bool json_read(const json_t *value, GError **error, const char *format, ...) {
    json_error_t problem;
    va_list arguments;
    va_start(arguments, format);
    int result = json_vunpack_ex((json_t *)value, &problem, 0, format, arguments);
    va_end(arguments);
    return result == 0 || FAIL(error, ERROR_INVALID, "unexpected JSON: %s", problem.text);
}

const char *json_get_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

int64_t json_get_integer(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

bool json_get_flag(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

double json_get_number(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

json_t *json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_floats(const float *values, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_number(values[i]));
    return array;
}

bool json_read_floats(const json_t *array, float *values, size_t count, GError **error) {
    if (!json_is_array(array) || json_array_size(array) != count)
        return FAIL(error, ERROR_INVALID, "expected a list of %zu numbers", count);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(array, i);
        values[i] = (float)json_number_value(item);
        if (!json_is_number(item) || !isfinite(values[i]))
            return FAIL(error, ERROR_INVALID, "item %zu is not a finite number", i);
    }
    return true;
}
