/* All that can be set about a segmenter. It travels in the bundle. docs/segmenter.md lists the keys. */
#pragma once

#include "common/base/settings.h"
#include "common/tasks/vision/camera.h"

/* With the background, which is class 0. */
enum { MOST_SEGMENT_CLASSES = 8 };

/* How far training frames are varied, each way. */
typedef struct {
    double shift; /* as a share of the frame */
    double rotation_deg;
    double zoom;
    double brightness; /* gain, gamma, offset and shading together */
    double noise;      /* in deviations of the frame */
} Augmentation;

typedef struct {
    GStrv classes; /* all but the background */
    size_t width;
    size_t resolution; /* the longer side of the network's input */
    Camera camera;

    size_t steps;
    size_t batch_size;
    double learning_rate;
    size_t crop; /* the side of a training sample, in the network's pixels */
    size_t frozen_blocks;
    size_t seed;
    Augmentation augment;
} SegmenterDesign;

extern const Setting design_settings[];

SegmenterDesign *design_new(void);
SegmenterDesign *design_copy(const SegmenterDesign *design);
void design_free(SegmenterDesign *design);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SegmenterDesign, design_free)

/* A copy with the --config and --set of settings_options applied. `base` may be NULL, for the defaults. */
SegmenterDesign *design_from_options(const SegmenterDesign *base, GError **error);

/* Fails where settings contradict each other. */
[[nodiscard]] bool design_check(const SegmenterDesign *design, GError **error);

/* With the background. */
size_t design_class_count(const SegmenterDesign *design);

/* From 1, in any letter case; 0 if there is none. */
size_t design_find_class(const SegmenterDesign *design, const char *name);

/* The network's input: the frame at the resolution, with each side rounded to the encoder's stride. */
size_t design_rows(const SegmenterDesign *design);
size_t design_columns(const SegmenterDesign *design);
