/* Settings described by a table, and read into a struct from an INI file or from JSON. */
#pragma once

#include "common/base/json.h"

typedef enum {
    SETTING_COUNT,  /* size_t */
    SETTING_NUMBER, /* double */
    SETTING_CHOICE, /* an enum: the index into `choices` */
    SETTING_NAMES,  /* GStrv, owned by the struct; in a file, separated by commas */
} SettingType;

typedef struct {
    const char *section;
    const char *key;
    SettingType type;
    size_t offset;
    double least; /* of the value, or of the number of names */
    double most;
    const char *const *choices;
} Setting;

/* Tables end with an empty entry. Readers leave alone what their input does not name, and refuse keys
 * that the table does not know. */

[[nodiscard]] bool settings_read_file(const Setting *table, const char *path, void *target, GError **error);

/* Hands each key of an INI file but its version to `visit`, which may change the text. */
typedef bool SettingVisitor(void *context, const char *section, const char *key, char *text, GError **error);
[[nodiscard]] bool settings_visit_file(const char *path, SettingVisitor *visit, void *context,
                                       GError **error);

/* One "section.key=value", as given on a command line. */
[[nodiscard]] bool settings_assign(const Setting *table, const char *assignment, void *target,
                                   GError **error);

/* A job's list of those. Each must begin with one of `allowed`, a NULL-terminated list such as "round.". */
[[nodiscard]] bool settings_assign_job(const Setting *table, const json_t *assignments,
                                       const char *const *allowed, void *target, GError **error);

/* The JSON is an object of sections. */
[[nodiscard]] bool settings_read_json(const Setting *table, const json_t *json, void *target, GError **error);
json_t *settings_to_json(const Setting *table, const void *source);

/* A copy of the struct, with names of its own. */
void *settings_copy(const Setting *table, const void *source, size_t size);

/* The first frees the names, and the second the struct too. It accepts NULL. */
void settings_clear(const Setting *table, void *target);
void settings_free(const Setting *table, void *target);
