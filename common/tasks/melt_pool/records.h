/* Melt-pool data as the channel's records. */
#pragma once

#include "common/tasks/melt_pool/verdict.h"
#include "common/wire/chunk.h"

/* The agents' roles, which also name their streams. */
#define PREDICTOR_ROLE "predictor"
#define LABELER_ROLE "labeler"

enum { MAX_RECORD_WIDTH = MAX_FEATURES + SIGNAL_COUNT + MAX_CLASSES + 16 };

/* A predictor's record: the frame, its verdict, and the shadow model's. `shadow` may be NULL.
 * Filling returns the number of values. */
json_t *frame_record_fields(const Schema *schema);
size_t frame_record_fill(float *record, size_t features, size_t classes, const Frame *frame,
                         const Verdict *verdict, const Verdict *shadow);

/* A labeler's record has a field for each class: 1 for the one seen, and all 0 where it abstains. */
json_t *label_record_fields(const Schema *schema);

/* Labels travel as spans, [[first record, class name or null], ...], each lasting until the next. */
json_t *spans_from_labels(const int8_t *labels, size_t count, char *const *classes);

/* A weld's frames, without verdicts. Its labels go beside it as spans. */
Chunk *weld_to_chunk(const Weld *weld, const Schema *schema);

/* Features are matched by name, and must include those that the model reads. `spans` may be NULL. */
Weld *weld_from_chunk(const Chunk *chunk, const json_t *spans, const Config *config, GError **error);

/* The recorded verdicts, without their probabilities; NULL if there are none. The caller frees them. */
Verdict *verdicts_from_chunk(const Chunk *chunk, const Schema *schema, bool of_shadow);
