/* Verdicts against labels, by frame and by event. A figure with no evidence behind it is NaN. */
#pragma once

#include "common/tasks/melt_pool/predictor.h"

/* A collapse counts as warned if the alarm came at least this long before it. */
enum { WARNING_MS = 50, LEAD_BINS = 200, LEAD_BIN_MS = 10 };

/* Start from {0}. */
typedef struct {
    size_t classes;
    uint64_t welds;
    uint64_t frames[MAX_CLASSES][MAX_CLASSES]; /* [label][verdict] */
    uint64_t unfamiliar_frames;
    uint64_t collapses;        /* that began while the predictor was giving verdicts */
    uint64_t leads[LEAD_BINS]; /* those with an alarm, by how long before it came; the last bin is open */
    uint64_t false_alarms;     /* alarms with nothing but a stable seam around them */
    double healthy_s;
} Score;

/* `verdicts` has one for each frame. */
void score_add_weld(Score *score, const Config *config, const Weld *weld, const Verdict *verdicts);
void score_add(Score *score, const Score *more);

/* Runs the model over welds, as an agent would. */
Score score_model(const Model *model, const GPtrArray *welds);

uint64_t score_frame_count(const Score *score);
uint64_t score_label_count(const Score *score, size_t state);
double score_accuracy(const Score *score);
double score_recall(const Score *score, size_t state);
double score_precision(const Score *score, size_t state);
double score_specificity(const Score *score, size_t state);

/* The mean recall of the states that occur. */
double score_balanced_accuracy(const Score *score);

/* What always naming the commonest state scores. */
double score_chance_balanced_accuracy(const Score *score);
double score_majority_accuracy(const Score *score);

/* The share of collapsed frames that were not called stable, and of stable frames that were not. */
double score_collapse_recall(const Score *score);
double score_false_alarm_rate(const Score *score);

uint64_t score_warned_collapses(const Score *score);
double score_median_lead_ms(const Score *score);
double score_false_alarms_per_hour(const Score *score);

/* The counts and the figures. score_from_json() reads the counts back. */
json_t *score_to_json(const Score *score);
Score score_from_json(const json_t *json);
