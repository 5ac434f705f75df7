/* A field model's settings. docs/thermal.md lists them. */
#pragma once

#include "common/models/pigeornn.h"
#include "common/tasks/field/material.h"
#include "common/tasks/field/sequence.h"

#define FIELD_TASK "field"

enum { FIELD_MOST_WINDOW_FRAMES = 20 }; /* known ones, and likewise those ahead */

/* The paper's model and its three ablations. */
typedef enum {
    VARIANT_PIGEORNN,
    VARIANT_GEORNN,
    VARIANT_PIRNN,
    VARIANT_BASELINE,
    VARIANT_COUNT
} FieldVariant;
extern const char *const field_variant_names[];

typedef struct {
    size_t steps;
    size_t batch_size;
    double learning_rate;
} FieldRecipe;

typedef struct {
    /* The weights hold for these, on a grid of any size. Training takes them from its recordings. */
    double interval_s;
    double row_spacing_mm;
    double column_spacing_mm;

    FieldVariant variant;
    PigeornnSizes sizes;
    size_t known_frames;
    size_t horizon_frames;
    double hottest_c; /* the top of the range that errors are a share of */

    MaterialSettings material;
    double plate_transfer_w_m2k; /* 0 until it is fitted */
    double pde_weight;

    FieldRecipe training;
    size_t crop_rows;
    size_t crop_columns;
    size_t seed;

    FieldRecipe round;
    size_t frozen_layers; /* of the encoder and the cells, from the input on */
    double replay_ratio;
    double tolerance; /* a live forecast counts as right up to this error */
} FieldConfig;

extern const Setting field_settings[];

FieldConfig *field_config_new(void);
FieldConfig *field_config_copy(const FieldConfig *config);
void field_config_free(FieldConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldConfig, field_config_free)

/* `settings` is a job's list of "section.key=value", or NULL. */
[[nodiscard]] bool field_config_apply_job(FieldConfig *config, const json_t *settings, GError **error);
[[nodiscard]] bool field_config_check_job(const json_t *settings, GError **error);

/* Only its frame rate and spacings. */
FieldSequence field_config_shape(const FieldConfig *config);
void field_config_take_shape(FieldConfig *config, const FieldSequence *sequence);

/* Fails unless the sequence has the model's frame rate and spacings. Its arrays are not looked at. */
[[nodiscard]] bool field_config_check_fit(const FieldConfig *config, const FieldSequence *sequence,
                                          GError **error);

static inline bool field_reads_geometry(const FieldConfig *config) {
    return config->variant == VARIANT_PIGEORNN || config->variant == VARIANT_GEORNN;
}

/* It reads the heat source, and trains with the PDE loss. */
static inline bool field_knows_physics(const FieldConfig *config) {
    return config->variant == VARIANT_PIGEORNN || config->variant == VARIANT_PIRNN;
}

constexpr double FIELD_ROOM_K = ZERO_CELSIUS_K + 20;

/* Networks see a temperature as its rise above the ambient one, over this. */
static inline double field_range_k(const FieldConfig *config) {
    return config->hottest_c + ZERO_CELSIUS_K - FIELD_ROOM_K;
}

/* And a heat source as the rise that it would cause in one frame, in steel. */
constexpr double FIELD_HEAT_CAPACITY_J_M3K = 7850.0 * 650;

static inline double field_source_scale(const FieldConfig *config) {
    return config->interval_s / (FIELD_HEAT_CAPACITY_J_M3K * field_range_k(config));
}
