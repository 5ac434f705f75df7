#include "common/sim/mesh.h"

#include <math.h>

constexpr double GROWTH = 1.3;

Mesh *mesh_new(void) {
    Mesh *mesh = g_new(Mesh, 1);
    for (int axis = 0; axis < AXES; axis++)
        mesh->planes[axis] = g_array_set_size(g_array_new(false, true, sizeof(double)), 1);
    return mesh;
}

void mesh_free(Mesh *mesh) {
    if (!mesh)
        return;
    for (int axis = 0; axis < AXES; axis++)
        g_array_unref(mesh->planes[axis]);
    g_free(mesh);
}

static double end_towards(const Mesh *mesh, int axis, double to_mm) {
    return mesh_at(mesh, axis, to_mm < 0 ? 0 : mesh_count(mesh, axis) - 1);
}

static void add_plane(Mesh *mesh, int axis, double at_mm) {
    g_array_insert_val(mesh->planes[axis], at_mm < 0 ? 0 : mesh->planes[axis]->len, at_mm);
}

void mesh_extend(Mesh *mesh, int axis, double to_mm, double cell_mm) {
    double from_mm = end_towards(mesh, axis, to_mm);
    long cells = MAX(1, lround(fabs(to_mm - from_mm) / cell_mm));
    for (long i = 1; i <= cells; i++)
        add_plane(mesh, axis, from_mm + (to_mm - from_mm) * (double)i / (double)cells);
}

void mesh_extend_graded(Mesh *mesh, int axis, double to_mm, double cell_mm) {
    double from_mm = end_towards(mesh, axis, to_mm);
    int cells = (int)lround(log1p(fabs(to_mm - from_mm) / cell_mm * (GROWTH - 1)) / log(GROWTH));
    for (int i = 1; i <= cells; i++)
        add_plane(mesh, axis, from_mm + (to_mm - from_mm) * (pow(GROWTH, i) - 1) / (pow(GROWTH, cells) - 1));
}

size_t mesh_locate(const Mesh *mesh, int axis, double at_mm, double *share) {
    size_t cell = 0;
    for (size_t past = mesh_count(mesh, axis) - 1; past - cell > 1;) {
        size_t middle = (cell + past) / 2;
        *(mesh_at(mesh, axis, middle) <= at_mm ? &cell : &past) = middle;
    }
    double from_mm = mesh_at(mesh, axis, cell);
    if (share)
        *share = CLAMP((at_mm - from_mm) / (mesh_at(mesh, axis, cell + 1) - from_mm), 0, 1);
    return cell;
}
