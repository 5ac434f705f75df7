/* The saddle model's columns, each scaled by its median and interquartile range in the training welds. */
#pragma once

#include "common/tasks/melt_pool/config.h"
#include "common/tasks/melt_pool/weld.h"

typedef enum { SADDLE_CAMERA, SADDLE_ARC, SADDLE_XRAY, SADDLE_PARTS } SaddlePart;

typedef struct {
    Inputs columns; /* of a frame's features, or for the arc of its signals */
    float median[MAX_FEATURES];
    float spread[MAX_FEATURES];
} PartScaling;

typedef struct {
    PartScaling parts[SADDLE_PARTS];
} SaddleScaling;

/* Without welds, or for a column that they lack, values pass unchanged. */
SaddleScaling saddle_scaling_fit(const Schema *schema, const GPtrArray *welds);

json_t *saddle_scaling_to_json(const SaddleScaling *scaling);
[[nodiscard]] bool saddle_scaling_from_json(const Schema *schema, const json_t *json, SaddleScaling *scaling,
                                            GError **error);

/* False if the frame lacks one of the part's values. That one is then given as its median. */
bool saddle_scale(const SaddleScaling *scaling, SaddlePart part, const Frame *frame, float *scaled);

/* A cell with no X-ray system leaves those features out, or sends zeros for all of them. */
bool saddle_has_xray(const SaddleScaling *scaling, const Frame *frame);
