/* A box cut by planes along each axis, in millimetres. It is one half of a body that is mirrored in y = 0. */
#pragma once

#include "common/base/error.h"

enum { AXIS_X, AXIS_Y, AXIS_Z, AXES };

typedef struct {
    GArray *planes[AXES]; /* rising doubles */
} Mesh;

/* Each axis starts as one plane at 0. */
Mesh *mesh_new(void);
void mesh_free(Mesh *mesh);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mesh, mesh_free)

/* Extends an axis, at either end, by equal cells of at most about `cell_mm`. */
void mesh_extend(Mesh *mesh, int axis, double to_mm, double cell_mm);

/* The same by cells that start at about `cell_mm` and grow. */
void mesh_extend_graded(Mesh *mesh, int axis, double to_mm, double cell_mm);

static inline size_t mesh_count(const Mesh *mesh, int axis) {
    return mesh->planes[axis]->len;
}

static inline double mesh_at(const Mesh *mesh, int axis, size_t plane) {
    return g_array_index(mesh->planes[axis], double, plane);
}

/* The cell that holds a position, or the nearest one. `share`, unless NULL, is how far through it that is. */
size_t mesh_locate(const Mesh *mesh, int axis, double at_mm, double *share);
