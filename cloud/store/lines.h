/* A line is one group's models for one task, with the settings for learning and rolling them out. */
#pragma once

#include "cloud/rollout/machine.h"
#include "cloud/store/db.h"
#include "common/base/settings.h"

#define DEFAULT_GROUP "default"

typedef enum { START_AUTOMATIC, START_ON_REQUEST } RoundStart;

typedef struct {
    RoundStart start;
    size_t least_welds;    /* of new data, before anything starts a round by itself */
    size_t new_frames;     /* this many start one */
    double accuracy_floor; /* as does live balanced accuracy below this */
    double every_hours;    /* as does this much time; 0 for never */
    GStrv learn_from;      /* other groups, whose prior welds are replayed too */
} LearningPolicy;

typedef struct {
    int64_t id;
    char *group;
    char *task;
    int64_t current_release; /* 0 for none */
    LearningPolicy learning;
    RolloutPolicy rollout;
} Line;

extern const Setting line_settings[];

void line_free(Line *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Line, line_free)

Line *line_get(Db *db, int64_t id, GError **error);

/* The same, and keeps others from changing its releases and assignments until the transaction ends. */
Line *line_lock(Db *db, int64_t id, GError **error);

/* Locked too. `task` may be NULL if the group has only one line, unless it is to be created. */
Line *line_find(Db *db, const char *group, const char *task, bool create, GError **error);

/* Rows with an id. Each filter may be NULL. */
json_t *lines_matching(Db *db, const char *group, const char *task, const char *cell, GError **error);

/* `assignments` is a list of "section.key=value". */
[[nodiscard]] bool line_change(Db *db, Line *line, const json_t *assignments, GError **error);
