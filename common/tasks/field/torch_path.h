/* Where the torch is when, and what follows from that: the deposit G and the heat source S. */
#pragma once

#include "common/tasks/field/heat_source.h"
#include "common/tasks/field/sequence.h"

/* The torch moves evenly from each point to the next, at the earlier one's power. */
typedef struct {
    double time_s;
    double x_mm;
    double z_mm;    /* the top of the bead being laid, above the base plate */
    double power_w; /* what enters the metal; 0 with the arc off */
} TorchPoint;

/* An arc's double ellipsoid, or a beam's round spot on the surface. Both are as wide as the bead. */
typedef enum { SOURCE_GOLDAK, SOURCE_GAUSSIAN } SourceShape;
extern const char *const source_shapes[];

typedef struct {
    double width_mm;
    double height_mm;
    SourceShape source;
} Bead;

/* A stretch with the arc on, in one direction and at one height. */
typedef struct {
    double start_s;
    double end_s;
    double from_mm;
    double to_mm;
    double top_mm;
} TorchPass;

/* Never changes once made, so threads may share it. */
typedef struct {
    Bead bead;
    size_t point_count;
    TorchPoint *points;
    size_t pass_count;
    TorchPass *passes;
} TorchPath;

/* Copies the points. Their times must not decrease, and the arc must be on somewhere. */
TorchPath *torch_path_new(const TorchPoint *points, size_t count, Bead bead, GError **error);
void torch_path_free(TorchPath *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TorchPath, torch_path_free)

/* Draws one frame of G for any time, before, during or after the path. Never allocates. */
void torch_path_draw_deposit(const TorchPath *path, const FieldGrid *grid, double time_s, float *deposit);

/* The same for every frame of a sequence, with S as its mean since the frame before: the arc starts and ends
 * between frames, and a forecast needs to know how much heat came. */
void torch_path_draw_sequence(const TorchPath *path, FieldSequence *sequence);

/* The height of the metal in each of the grid's columns. */
void torch_path_tops(const TorchPath *path, const FieldGrid *grid, double time_s, double *top_mm);

/* The pass under way, or NULL while the arc is off. */
const TorchPass *torch_path_pass_at(const TorchPath *path, double time_s);

/* Its power is 0 while the arc is off. */
HeatSource torch_path_source(const TorchPath *path, double time_s);

/* The x that the bead of a pass has reached: half its width ahead of the torch, up to the pass's end. */
double torch_path_front_mm(const TorchPath *path, const TorchPass *pass, double time_s);
