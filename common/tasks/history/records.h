/* A measured track as a weld on the channel, with a record for each of its times. */
#pragma once

#include "common/tasks/history/track.h"
#include "common/wire/chunk.h"

/* The forecasts are those of the active and the shadow model, laid out as the track's temperatures; or NULL.
 */
Chunk *track_to_chunk(const Track *track, const float *active_k, const float *shadow_k);

Track *track_from_chunk(const Chunk *chunk, GError **error);

/* For a chunk that gave a track. NaN where there was no such model. */
float track_chunk_forecast_k(const Chunk *chunk, size_t record, size_t point, bool shadow);
