/* All that can be set about a melt-pool model. It travels in the bundle. docs/settings.md lists the keys. */
#pragma once

#include "common/base/settings.h"

#define MELT_POOL_TASK "melt-pool"

enum { MAX_FEATURES = 64, MAX_CLASSES = 8, MOST_FEW_WELDS = 5 };

/* What the columns of the data are. */
typedef struct {
    GStrv features;
    GStrv xray_features;     /* those that only an X-ray system measures */
    GStrv settling_features; /* those still settling at arc-on, whose start is a poor reference */
    GStrv classes;           /* from healthy to collapsed */
    GStrv seam_classes;      /* other names for the same classes, as the finished seam shows them */
    double rate_hz;
} Schema;

bool schema_is_settling(const Schema *schema, size_t feature);
size_t schema_feature_count(const Schema *schema);
size_t schema_class_count(const Schema *schema);
int64_t schema_period_us(const Schema *schema);

/* The class that a label names, in any letter case or as its index; -1 if none. */
int schema_find_class(const Schema *schema, const char *label);

typedef enum { NETWORK_LSTM_MLP, NETWORK_GRU_MLP, NETWORK_RNN_MLP, NETWORK_LSTM } NetworkKind;
typedef enum { FROZEN_AS_SET, FROZEN_BY_SEARCH } FrozenSearch;
typedef enum { INPUTS_CAMERA, INPUTS_XRAY, INPUTS_ALL } InputGroup;

typedef enum {
    SCALING_CAUSAL,  /* levels, and changes against the weld's own start */
    SCALING_FIXED,   /* mean and deviation of the training welds */
    SCALING_RUNNING, /* mean and deviation of the weld so far, for weights that come with no statistics */
} ScalingKind;

typedef struct {
    size_t steps; /* 0 chooses by the amount of data */
    size_t batch_size;
    double learning_rate;
} Recipe;

typedef struct {
    double threshold;  /* on the probability of any state but the stable one */
    double raise_ms;   /* how long it must stay above, before the alarm is raised */
    double release_ms; /* how long it must stay below, before the alarm ends */
} AlarmRule;

typedef struct {
    enum { SADDLE_SHARED_NET, SADDLE_SEPARATE_NETS } nets;
    enum { SADDLE_FROM_ZERO, SADDLE_FROM_MEDIAN } origin; /* of the outputs that the arc's gain multiplies */
    double noise;                                         /* on training inputs, in interquartile ranges */
    double stretch; /* how far training frames are moved along the difference of two others */
    Recipe recipe;
} SaddleDesign;

typedef struct Saddle Saddle;
typedef struct Segmenter Segmenter;

typedef struct {
    Schema schema;

    NetworkKind network;
    InputGroup inputs;
    GStrv leave_out;
    ScalingKind scaling;
    size_t window_frames;
    size_t horizon_frames;
    size_t hidden_units;
    size_t layers;
    size_t mlp_units;
    double longest_gap_ms; /* between frames, that is still bridged */

    AlarmRule alarm;

    Recipe training;
    size_t seed;
    size_t few_welds; /* up to this many teach a model only the trend of other welds */

    Recipe round;
    size_t frozen_layers;
    FrozenSearch frozen_search;
    double replay_ratio; /* prior samples for each new one */

    SaddleDesign saddle;
    Saddle *xray_estimator; /* fills in the X-ray features that a frame lacks; or NULL */
    Segmenter *segmenter;   /* measures the features of a frame that comes as an image; or NULL */
} Config;

extern const Setting config_settings[];

/* The PHOENIX schema and sizes. */
Config *config_new(void);
Config *config_copy(const Config *config);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* Applies a file and then "section.key=value" assignments. Either may be NULL. */
[[nodiscard]] bool config_apply(Config *config, const char *path, char **assignments, GError **error);

/* A job's list of assignments, which cannot change what the parent's weights were built for. */
[[nodiscard]] bool config_apply_job(Config *config, const json_t *settings, GError **error);
[[nodiscard]] bool config_check_job(const json_t *settings, GError **error);

/* Fails where settings contradict each other. */
[[nodiscard]] bool config_check(const Config *config, GError **error);

/* The features that the model reads, as indexes into the schema's. */
typedef struct {
    size_t count;
    size_t features[MAX_FEATURES];
} Inputs;

Inputs config_inputs(const Config *config);

/* The features of one group, whether a model reads them or not. */
Inputs schema_group(const Schema *schema, InputGroup group);

int64_t config_horizon_us(const Config *config);
