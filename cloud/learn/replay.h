/* Which samples go into each batch: new and prior ones in a fixed ratio, states in equal parts, and every
 * condition equally often. A pure function of its inputs and the seed. */
#pragma once

#include "common/base/random.h"

#include <glib.h>

typedef struct Replay Replay;

/* `ratio` is prior samples for each new one. A task without states has one. */
Replay *replay_new(size_t states, double ratio, uint64_t seed);
void replay_free(Replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)

typedef enum { SAMPLE_NEW, SAMPLE_PRIOR } SampleAge;

/* `sample` is the caller's own number for it. */
void replay_add(Replay *replay, SampleAge age, const char *condition, size_t state, size_t sample);

size_t replay_count(const Replay *replay, SampleAge age);

/* Needs a new sample. Prior ones make up for a state that the new ones lack. Where the ratio does not
 * divide the batch, the remainder carries over to the next. Without prior samples, all are new. */
void replay_draw(Replay *replay, size_t *samples, size_t batch_size);
