/* Recordings of walls, cut into their layers. */
#pragma once

#include "common/tasks/field/torch_path.h"

/* Counted from 1, with both ends. */
typedef struct {
    size_t first;
    size_t last;
} LayerRange;

#define ALL_LAYERS ((LayerRange){1, SIZE_MAX})

/* As in "16-20", "3" or "16-". NULL is all of them. */
[[nodiscard]] bool layer_range_parse(const char *text, LayerRange *range, GError **error);

typedef struct {
    GPtrArray *sequences; /* of FieldSequence, whole */
    GPtrArray *spans;     /* of views: for each of them, the chosen layers with all of their dwells */
    GPtrArray *layers;    /* of views: each chosen layer, as the channel carries it */
    GPtrArray *names;     /* of those layers */
} FieldWalls;

FieldWalls *field_walls_new(void);
void field_walls_free(FieldWalls *walls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldWalls, field_walls_free)

/* Borrows the sequence, unless it is added to `sequences` too. */
void field_walls_add(FieldWalls *walls, const char *name, const FieldSequence *sequence,
                     const TorchPath *path, LayerRange range);

/* The recordings that a path names: itself, or those in it, sorted. There may be none. */
GPtrArray *field_recordings_at(const char *path, GError **error);

/* The same for several paths. Fails unless each names one. */
GPtrArray *field_recordings_named(char *const *paths, GError **error);

/* Fails unless some layer is in the range. With `like`, they must all have
 * its frame rate and spacings; without, those of the first. */
FieldWalls *field_walls_load(char *const *paths, LayerRange range, const FieldSequence *like, GError **error);

/* A wall's name is its folder's, and a layer's is made from that. Both are names by text_is_name(). */
char *field_wall_name(const char *folder);
char *field_layer_name(const char *wall, size_t index);
