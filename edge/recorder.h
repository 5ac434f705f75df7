/* Gathers records into chunks, and writes them to the spool on a thread of its own. One thread feeds it. */
#pragma once

#include "common/base/threads.h"
#include "common/wire/chunk.h"
#include "edge/health.h"
#include "edge/spool.h"

typedef struct Recorder Recorder;

/* `weld_ended` is rung when a weld's last chunk is durable. With `lossless`, a stalled disk makes the
 * caller wait; without, records are dropped and counted. */
Recorder *recorder_new(Spool *spool, uint64_t boot, Health *health, const Bell *weld_ended, bool lossless);

/* All that was given is in the spool on return. */
void recorder_free(Recorder *recorder);

/* Ends any weld before it. The recorder fills in the head's boot, run, sequence and times. */
void recorder_start_weld(Recorder *recorder, const ChunkHead *head, json_t *fields);
void recorder_add(Recorder *recorder, int64_t time_us, const float *values);
void recorder_end_weld(Recorder *recorder);

/* For records that were lost on their way here. */
void recorder_count_dropped(Recorder *recorder, int64_t records);

/* Passes on records that have waited long enough. Returns how long until it wants to be called again. */
int64_t recorder_tick(Recorder *recorder);
