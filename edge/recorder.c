#include "edge/recorder.h"

#include "common/base/clock.h"
#include "edge/scheduling.h"

enum {
    CHUNK_VALUES = 32 * 1024,
    RUN_RECORDS = 360000, /* an hour at 100 Hz; a longer weld goes on as a new run */
    MOST_QUEUED_BYTES = 8 << 20,
};
static const int64_t longest_wait_us = 200 * US_PER_MS; /* bounds what a power cut can lose */
static const int64_t clock_step_us = 20 * US_PER_MS;

struct Recorder {
    Spool *spool;
    Health *health;
    const Bell *weld_ended;
    bool lossless;

    Chunk *chunk; /* NULL between welds */
    ChunkHead counters;
    uint64_t run_start;
    int64_t opened_us;
    int64_t wall_minus_steady_us;

    GThread *thread;
    GMutex lock;
    GCond changed;
    GArray *queue; /* of SpoolEntry */
    size_t queued_bytes;
    int64_t dropped;
    bool has_last_chunk;
    bool ending;
};

static void *write_queue(void *context) {
    Recorder *recorder = context;
    run_in_background();
    for (bool ending = false; !ending;) {
        g_mutex_lock(&recorder->lock);
        while (recorder->queue->len == 0 && !recorder->ending)
            g_cond_wait(&recorder->changed, &recorder->lock);
        g_autoptr(GArray) entries = recorder->queue;
        bool has_last_chunk = recorder->has_last_chunk;
        int64_t dropped = recorder->dropped;
        ending = recorder->ending;
        recorder->queue = spool_entries_new();
        recorder->queued_bytes = recorder->dropped = recorder->has_last_chunk = 0;
        g_cond_broadcast(&recorder->changed);
        g_mutex_unlock(&recorder->lock);

        g_autoptr(GError) error = nullptr;
        spool_count_dropped(recorder->spool, dropped);
        if (spool_append(recorder->spool, entries, &error) && has_last_chunk)
            bell_ring(recorder->weld_ended);
        health_report(recorder->health, "spool", error);
    }
    return nullptr;
}

Recorder *recorder_new(Spool *spool, uint64_t boot, Health *health, const Bell *weld_ended, bool lossless) {
    Recorder *recorder = g_new(Recorder, 1);
    *recorder =
        (Recorder){spool, health, weld_ended, lossless, .counters.boot = boot, .queue = spool_entries_new()};
    g_mutex_init(&recorder->lock);
    g_cond_init(&recorder->changed);
    recorder->thread = g_thread_new("spool", write_queue, recorder);
    return recorder;
}

void recorder_free(Recorder *recorder) {
    recorder_end_weld(recorder);
    g_mutex_lock(&recorder->lock);
    recorder->ending = true;
    g_cond_broadcast(&recorder->changed);
    g_mutex_unlock(&recorder->lock);
    g_thread_join(recorder->thread);
    g_array_unref(recorder->queue);
    g_cond_clear(&recorder->changed);
    g_mutex_clear(&recorder->lock);
    g_free(recorder);
}

static void enqueue(Recorder *recorder, const SpoolEntry *entry, bool last) {
    LOCKED(&recorder->lock);
    while (recorder->lossless && recorder->queued_bytes > MOST_QUEUED_BYTES)
        g_cond_wait(&recorder->changed, &recorder->lock);
    if (recorder->queued_bytes > MOST_QUEUED_BYTES) {
        recorder->dropped += entry->records;
        g_bytes_unref(entry->chunk);
        return;
    }
    g_array_append_vals(recorder->queue, entry, 1);
    recorder->queued_bytes += g_bytes_get_size(entry->chunk);
    recorder->has_last_chunk |= last;
    g_cond_broadcast(&recorder->changed);
}

/* Sends the chunk on. It may be empty only if it says that the weld has ended. */
static void flush(Recorder *recorder, bool last) {
    Chunk *chunk = recorder->chunk;
    if (chunk_count(chunk) == 0 && !(last && recorder->counters.first_sequence > recorder->run_start))
        return;
    chunk->head.boot = recorder->counters.boot;
    chunk->head.run = recorder->counters.run;
    chunk->head.first_sequence = recorder->counters.first_sequence;
    chunk->head.last = last;
    int64_t server_minus_steady_us = 0;
    bool measured = health_server_minus_steady(recorder->health, &server_minus_steady_us);
    SpoolEntry entry = {0,
                        chunk_encode(chunk),
                        (int64_t)chunk_count(chunk),
                        health_machine_boot(recorder->health),
                        recorder->wall_minus_steady_us,
                        measured ? server_minus_steady_us - recorder->wall_minus_steady_us : OFFSET_UNKNOWN};
    enqueue(recorder, &entry, last);
    recorder->counters.first_sequence += chunk_count(chunk);
    g_array_set_size(chunk->times_us, 0);
    g_array_set_size(chunk->values, 0);
    if (last) {
        recorder->counters.run++;
        recorder->run_start = recorder->counters.first_sequence;
    }
}

void recorder_start_weld(Recorder *recorder, const ChunkHead *head, json_t *fields) {
    recorder_end_weld(recorder);
    recorder->chunk = chunk_new(head, fields);
}

/* Being descheduled between the two readings would look like a step of the clock. */
static int64_t read_both_clocks(int64_t *steady_us) {
    for (;;) {
        *steady_us = clock_steady_us();
        int64_t wall_us = clock_wall_us();
        if (clock_steady_us() - *steady_us < US_PER_MS)
            return wall_us;
    }
}

void recorder_add(Recorder *recorder, int64_t time_us, const float *values) {
    Chunk *chunk = recorder->chunk;
    int64_t steady_us = 0;
    int64_t wall_us = read_both_clocks(&steady_us);
    bool run_is_full =
        recorder->counters.first_sequence + chunk_count(chunk) - recorder->run_start >= RUN_RECORDS;
    /* A chunk has one clock offset, so it cannot span a step of the clock. */
    if (run_is_full || chunk->values->len >= CHUNK_VALUES ||
        llabs(wall_us - steady_us - recorder->wall_minus_steady_us) > clock_step_us)
        flush(recorder, run_is_full);
    if (chunk_count(chunk) == 0) {
        chunk->head.read_us = wall_us;
        recorder->opened_us = steady_us;
        recorder->wall_minus_steady_us = wall_us - steady_us;
    }
    chunk_append(chunk, &time_us, values, 1);
}

void recorder_end_weld(Recorder *recorder) {
    if (recorder->chunk)
        flush(recorder, true);
    g_clear_pointer(&recorder->chunk, chunk_free);
}

void recorder_count_dropped(Recorder *recorder, int64_t records) {
    LOCKED(&recorder->lock);
    recorder->dropped += records;
}

int64_t recorder_tick(Recorder *recorder) {
    if (!recorder->chunk || chunk_count(recorder->chunk) == 0)
        return INT64_MAX;
    int64_t left_us = recorder->opened_us + longest_wait_us - clock_steady_us();
    if (left_us <= 0)
        flush(recorder, false);
    return left_us <= 0 ? INT64_MAX : left_us;
}
