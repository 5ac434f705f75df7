/* The saddle model: a frame's X-ray features, estimated from its camera features and the arc's settings. */
#pragma once

#include "common/runtime/runtime.h"
#include "common/tasks/melt_pool/saddle_scaling.h"

#define SADDLE_TASK "saddle"

/* With one net for each output, their parameters' names start with this and the output's number. */
#define SADDLE_NET_PREFIX "nets."

/* Counted, and shared between configs and threads. Only its lineage may be changed. */
struct Saddle {
    Config *config; /* only its schema and its saddle design matter */
    SaddleScaling scaling;
    Graph *graph; /* inputs: one for each SaddlePart */
    Value estimates;
    Value loss;
    Tensors *weights;
    json_t *lineage;
    Runtime *runtime;
    GMutex running;
};

/* Copies the weights, if they fit. Without any, they are drawn from the config's seed. */
Saddle *saddle_new(const Config *config, const SaddleScaling *scaling, const Tensors *weights,
                   GError **error);
Saddle *saddle_with_weights(const Saddle *saddle, const Tensors *weights, GError **error);

/* Both accept NULL. */
Saddle *saddle_ref(Saddle *saddle);
void saddle_unref(Saddle *saddle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Saddle, saddle_unref)

size_t saddle_output_count(const Saddle *saddle);
const char *saddle_output_name(const Saddle *saddle, size_t output);

/* What the network gives for an output that is at its median. */
float saddle_resting_output(const Saddle *saddle, size_t output);

/* One value for each output, in the units of the recordings; NaN if a camera feature is missing. A missing
 * arc setting counts as its median. Never allocates. */
void saddle_estimate(Saddle *saddle, const Frame *frame, float *xray);

/* The frame's features, with estimates for the X-ray ones that it lacks. Never allocates. */
void saddle_complete(Saddle *saddle, const Frame *frame, float *features);

/* A copy of the weld, completed frame by frame. */
Weld *saddle_complete_weld(Saddle *saddle, const Weld *weld);

/* Copies of the welds, as a cell with only cameras would have recorded them. */
GPtrArray *welds_without_xray(const GPtrArray *welds, const Schema *schema);

/* Lets a melt-pool config fill in X-ray features with the saddle model, if the two fit together. */
[[nodiscard]] bool saddle_attach(Saddle *saddle, Config *config, GError **error);
