/* Runs a network on a window that slides over frames, one frame at a time.
 *
 * The network classifies each window from a zero state, so one state carried forward would compute another
 * function. Where it starts with LSTM layers, the stream keeps a state for each window in flight. A frame
 * first finishes the oldest, which gives the result; the others advance afterwards as one matrix product.
 * Any other network is run on the whole window. Nothing allocates after stream_new(). */
#pragma once

#include "common/runtime/runtime.h"

typedef struct Stream Stream;

/* The network has one input, [window][features]. */
Stream *stream_new(const Network *network);
void stream_free(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

/* The output for the window that ends with this frame, or NULL while the window is not yet full. */
const float *stream_push(Stream *stream, const float *frame);

/* The work that stream_push() put off. Call it once the result is on its way; else the next push does. */
void stream_advance(Stream *stream);

/* The very outputs that a stream would give for these frames, computed on all cores. `outputs` has a row for
 * each frame; those before the first full window are left alone. */
void stream_run_all(const Network *network, const float *frames, size_t count, float *outputs);
