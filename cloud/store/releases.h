/* The registry of bundles and releases. Callers hold the line's lock. */
#pragma once

#include "cloud/store/lines.h"
#include "common/bundle/bundle.h"

typedef struct {
    const Bundle *bundle;
    GBytes *signed_file;
    int64_t generation;
    const char *requested_by;
    int64_t job_id;          /* 0 for a model that was trained offline */
    const json_t *champions; /* the conditions on which it is the best so far; may be NULL */
} Publication;

/* Its parent is the line's current release, whose schema it must share. Returns its id, or 0. */
int64_t release_add(Db *db, const Line *line, const Publication *publication, GError **error);

/* The row: line_id, bundle, manifest, champions, withdrawn_at and so on. */
json_t *release_get(Db *db, int64_t id, GError **error);

/* `generation` may be NULL. */
GBytes *bundle_get(Db *db, const char *hash, int64_t *generation, GError **error);

[[nodiscard]] bool release_make_current(Db *db, const Line *line, int64_t id, GError **error);

/* It is never offered again, cells pinned to it are freed, and the welds that it learned from are new again.
 */
[[nodiscard]] bool release_withdraw(Db *db, int64_t id, const char *reason, GError **error);

/* A release that was withdrawn in the last minutes, with no rollout since; 0 if there is none, or -1. */
int64_t release_just_withdrawn(Db *db, const Line *line, GError **error);

/* The last release to serve before this one that has not been withdrawn; 0 if there is none, or -1. */
int64_t release_before(Db *db, int64_t id, GError **error);

/* With `release_id` 0, frees the cell. */
[[nodiscard]] bool pin_set(Db *db, const Line *line, const char *cell, int64_t release_id, GError **error);

/* The release that a cell is told to run; 0 if there is none, or -1. */
int64_t cell_release(Db *db, const Line *line, const char *cell, GError **error);

/* Tells each agent of the line what it should now run. Returns how many were told something new, or -1. */
int64_t line_assign(Db *db, const Line *line, bool force, GError **error);
