#include "cloud/store/uploads.h"

#include "cloud/store/records.h"
#include "common/wire/batch.h"

/* An agent cuts a chunk every 200 ms, and a row for each would cost more than its records do. A row has one
 * clock offset, that of its first chunk, so it takes only chunks whose offsets are as good as the same. */
enum { MOST_JOINED_CHUNKS = 256, MOST_JOINED_BYTES = 1 << 20, OFFSET_SLACK_US = 1000 };

/* Chunks of one upload that are on their way to become one row. */
typedef struct {
    Upload *upload;
    size_t first;
    size_t chunks;
    size_t records;
} Stretch;

static const BatchEntry *entry_at(const Upload *upload, size_t index) {
    return &g_array_index(upload->batch, BatchEntry, index);
}

static void refuse(const Stretch *stretch, const char *reason) {
    json_t *refused = stretch->upload->refused;
    size_t place = json_array_size(refused);
    while (place > 0 &&
           (size_t)json_get_integer(json_array_get(refused, place - 1), "index") > stretch->first)
        place--;
    for (size_t i = 0; i < stretch->chunks; i++)
        json_array_insert_new(
            refused, place + i,
            json_pack("{sI ss}", "index", (json_int_t)stretch->first + (json_int_t)i, "reason", reason));
}

static Chunk *decode_stretch(Stretch *stretch, size_t end, GError **error) {
    GBytes *encoded[MOST_JOINED_CHUNKS];
    const BatchEntry *entries = entry_at(stretch->upload, stretch->first);
    size_t count = 0;
    for (size_t bytes = 0;
         count < MIN(end - stretch->first, MOST_JOINED_CHUNKS) && bytes < MOST_JOINED_BYTES &&
         llabs(entries[count].clock_offset_us - entries->clock_offset_us) <= OFFSET_SLACK_US;
         count++) {
        encoded[count] = entries[count].chunk;
        bytes += g_bytes_get_size(encoded[count]);
    }
    g_autoptr(Chunk) chunk = chunk_decode_joined(encoded, count, &stretch->chunks, error);
    const Caller *agent = stretch->upload->agent;
    if (chunk &&
        !(g_str_equal(chunk->head.task, agent->task) && g_str_equal(chunk->head.stream, agent->stream)))
        return FAIL_NULL(error, ERROR_DENIED, "this agent may write only the %s stream of %s", agent->stream,
                         agent->task);
    return g_steal_pointer(&chunk);
}

/* Queues the upload's chunks from `first` up to `end`, joined where they can be. */
static void queue_chunks(Db *db, Upload *upload, size_t first, size_t end, GArray *queued) {
    for (Stretch stretch = {upload, first}; stretch.first < end; stretch.first += stretch.chunks) {
        g_autoptr(GError) refusal = nullptr;
        g_autoptr(Chunk) chunk = decode_stretch(&stretch, end, &refusal);
        if (!chunk) {
            refuse(&stretch, refusal->message);
            continue;
        }
        stretch.records = chunk_count(chunk);
        records_queue(db, upload->agent->agent_id, chunk, entry_at(upload, stretch.first)->clock_offset_us);
        g_array_append_val(queued, stretch);
    }
}

/* A batch that is sent again may have grown, so joined chunks that meet stored ones are tried one by one. */
static bool settle(Db *db, const GArray *queued, GError **error) {
    g_autoptr(GArray) fates = records_collect(db, error);
    g_autoptr(GArray) again = g_array_new(FALSE, FALSE, sizeof(Stretch));
    for (size_t i = 0; fates && i < queued->len; i++) {
        const Stretch *stretch = &g_array_index(queued, Stretch, i);
        Upload *upload = stretch->upload;
        Fate fate = g_array_index(fates, Fate, i);
        if (fate == FATE_STORED || fate == FATE_STARTED_RUN) {
            upload->stored_chunks += (int64_t)stretch->chunks;
            upload->stored_records += (int64_t)stretch->records;
            upload->started_runs += fate == FATE_STARTED_RUN;
        } else if (stretch->chunks > 1) {
            for (size_t chunk = stretch->first; chunk < stretch->first + stretch->chunks; chunk++)
                queue_chunks(db, upload, chunk, chunk + 1, again);
        } else if (fate == FATE_REPEATED) {
            upload->repeated_chunks++;
        } else {
            refuse(stretch, "other content is stored under the same boot and sequence");
        }
    }
    return fates && (again->len == 0 || settle(db, again, error));
}

bool uploads_store(Db *db, Upload *uploads, size_t count, GError **error) {
    g_autoptr(json_t) agent_ids = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(agent_ids, json_integer(uploads[i].agent->agent_id));
    g_autoptr(Transaction) transaction = transaction_begin(db, error);
    if (!transaction || !records_lock(db, agent_ids, error))
        return false;
    g_autoptr(GArray) queued = g_array_new(FALSE, FALSE, sizeof(Stretch));
    for (size_t i = 0; i < count; i++)
        queue_chunks(db, &uploads[i], 0, uploads[i].batch->len, queued);
    return settle(db, queued, error) && transaction_commit(transaction, error);
}
