/* A history model's settings. docs/history.md lists them. */
#pragma once

#include "common/tasks/field/material.h"
#include "common/tasks/history/track.h"

#define HISTORY_TASK "history"

enum { HISTORY_MOST_LAYERS = 64 };

typedef enum { HISTORY_ADAM, HISTORY_ADAGRAD } HistoryOptimiser;

typedef struct {
    size_t steps;
    double learning_rate;
} HistoryRecipe;

typedef struct {
    double least;
    double most;
} Interval;

/* The constants of the equation. Training fits those that are NaN. */
typedef struct {
    double ambient_k;
    double absorptivity;
    double depth_um; /* that the beam heats at once */
    double blur_um;  /* by which the camera widens the spot's radius */
    double diffusion_factor;
    double evaporation;
    double nonlinearity; /* the power of k(T) that conduction follows */
} HistoryPhysics;

typedef struct {
    /* Training takes these from its tracks. */
    size_t points;
    double length_mm;
    double first_ms;
    double last_ms;
    double interval_ms;
    Interval power_w;
    Interval speed_m_s;
    Interval spot_um;

    size_t layers;
    double relaxation;

    HistoryPhysics physics;
    MaterialSettings material;

    HistoryRecipe training;
    size_t batch_size;
    HistoryOptimiser optimiser;
    size_t seed;

    HistoryRecipe round;
    size_t frozen_layers;
    double replay_ratio;
    double tolerance; /* a live forecast counts as right up to this relative error */
} HistoryConfig;

extern const Setting history_settings[];

HistoryConfig *history_config_new(void);
HistoryConfig *history_config_copy(const HistoryConfig *config);
void history_config_free(HistoryConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HistoryConfig, history_config_free)

/* `settings` is a job's list of "section.key=value", or NULL. */
[[nodiscard]] bool history_config_apply_job(HistoryConfig *config, const json_t *settings, GError **error);
[[nodiscard]] bool history_config_check_job(const json_t *settings, GError **error);

/* Fails unless the scan has the model's number of points. */
[[nodiscard]] bool history_config_check_scan(const HistoryConfig *config, const Scan *scan, GError **error);

/* The same for each Track. */
[[nodiscard]] bool history_config_check_tracks(const HistoryConfig *config, const GPtrArray *tracks,
                                               GError **error);
