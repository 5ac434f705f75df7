/* From a frame's pixels to its features, by the segmenter that a model has built in. */
#pragma once

#include "common/tasks/melt_pool/config.h"
#include "common/tasks/melt_pool/weld.h"
#include "common/tasks/vision/segmenter.h"

/* Builds the segmenter into a config. Fails unless it measures every camera feature that the model reads. */
[[nodiscard]] bool gauge_attach(Segmenter *segmenter, Config *config, GError **error);

typedef struct Gauge Gauge;

/* NULL if the config has no segmenter. */
Gauge *gauge_new(const Config *config);
void gauge_free(Gauge *gauge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gauge, gauge_free)

/* Writes the features that the segmenter measures, and its two versions among the signals. Fails for a NULL
 * gauge, and for a frame that does not fit. */
[[nodiscard]] bool gauge_read(Gauge *gauge, const Image *image, float *features, float *signals,
                              GError **error);

/* What measured some features. Both are 0 for features that came as numbers from elsewhere. */
typedef struct {
    uint32_t segmenter;
    uint32_t calibration;
} Origin;

Origin origin_of_config(const Config *config);
Origin origin_of_frame(const Frame *frame);
bool origins_equal(Origin left, Origin right);

/* Fails with ERROR_CONFLICT unless every frame of the weld has that origin, since features of two origins do
 * not compare. */
[[nodiscard]] bool weld_check_origin(const Weld *weld, Origin origin, GError **error);
[[nodiscard]] bool welds_check_origin(const GPtrArray *welds, Origin origin, GError **error);
