/* What a round needs from a task. Models, welds and scores are the task's own types. */
#pragma once

#include "cloud/learn/fit.h"
#include "cloud/learn/gate.h"
#include "common/bundle/bundle.h"
#include "common/wire/chunk.h"

/* Blocked cross-validation, for when there are too few welds to hold some out whole. */
enum { FOLDS = 8 };
typedef enum { FOLD_TRAINING, FOLD_TEST } FoldSide;

/* A model's settings for its rounds. */
typedef struct {
    double replay_ratio;
    size_t frozen_layers;
    size_t searched_layers; /* if not 0, the round tries freezing none up to this many; needs folds */
} Tuning;

typedef struct {
    const GPtrArray *fresh;
    const GPtrArray *prior; /* to replay; may be empty */
    size_t frozen_layers;
    const json_t *lineage; /* to add to the model's own */
    const Progress *progress;
} Course;

typedef struct {
    /* As an agent would load it. `settings` are a job's, or NULL. */
    void *(*load)(const Bundle *bundle, const json_t *settings, GError **error);
    GDestroyNotify free_model;
    Tuning (*tuning)(const void *model);

    /* `row` is the store's, with the weld's condition and labels. ERROR_CONFLICT leaves out a weld that this
     * model must not learn from; any other error ends the round. */
    void *(*read_weld)(const void *model, const Chunk *records, const json_t *row, GError **error);
    GDestroyNotify free_weld;

    /* A fine-tuned copy of the parent, as an unsigned bundle. */
    GBytes *(*fine_tune)(const void *parent, const Course *course, GError **error);

    /* A score starts as that many zero bytes, and `score` adds the welds to it. */
    size_t score_bytes;
    void (*score)(const void *model, const GPtrArray *welds, void *score);
    Figures (*figures)(const void *score);

    /* Adds copies of the welds that hold one side of a fold. If NULL, a round waits for enough welds. */
    void (*add_fold_side)(GPtrArray *copies, const GPtrArray *welds, const void *model, size_t fold,
                          FoldSide side);
} Method;
