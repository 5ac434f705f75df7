/* A wall's frames as records on the channel. A weld is one layer: a pass of the torch, the moments before it
 * and the first of its cooling. */
#pragma once

#include "common/tasks/field/torch_path.h"
#include "common/wire/chunk.h"

#define THERMAL_ROLE "thermal"

/* The index of the pass whose weld holds this time, or -1. */
ptrdiff_t field_layer_at(const TorchPath *path, double time_s);

/* The frames of one such weld. It has none if the sequence ends before it. */
FieldSequence field_layer_view(const FieldSequence *sequence, const TorchPath *path, size_t layer);

json_t *field_record_fields(const FieldGrid *grid);
size_t field_record_width(const FieldGrid *grid);

/* Of the forecasts that were made for a frame, or NaN. */
typedef struct {
    float active;
    float shadow;
} FieldErrors;

void field_record_fill(float *record, const FieldSequence *sequence, size_t frame, FieldErrors errors);
FieldErrors field_record_errors(const Chunk *chunk, size_t record);

ChunkHead field_chunk_head(const FieldSequence *sequence, const char *weld);
Chunk *field_sequence_to_chunk(const FieldSequence *sequence, const char *weld);

/* The longest stretch of records without a gap. `first` is where it starts. */
FieldSequence *field_sequence_from_chunk(const Chunk *chunk, size_t *first, GError **error);
