/* What agents call. */
#include "cloud/api/handlers.h"
#include "cloud/store/agents.h"
#include "cloud/store/records.h"
#include "cloud/store/releases.h"
#include "common/base/clock.h"
#include "common/wire/batch.h"

enum { LONGEST_POLL_S = 50 };

json_t *post_enrolment(Request *request, GError **error) {
    Hex token_hash;
    if (!hex_parse(json_get_text(request->json, "token_hash"), &token_hash))
        return FAIL_NULL(error, ERROR_INVALID, "token_hash must be a SHA-256 in hex");
    return agent_enrol(request->db, &request->caller.hash, &token_hash, error);
}

/* Queries over the whole fleet read these, so one agent's nonsense must not get in. */
static bool check_status(const json_t *status, GError **error) {
    static const char *const counts[] = {
        "boot", "assignment", "waiting_records", "spooled_records", "dropped_records", "set_aside_records"};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        const json_t *count = json_object_get(status, counts[i]);
        if ((count || i == 0) && !(json_is_integer(count) && json_integer_value(count) >= 0))
            return FAIL(error, ERROR_INVALID, "%s must be a whole number", counts[i]);
    }
    if (json_get_integer(status, "assignment") > INT64_MAX / 2)
        return FAIL(error, ERROR_INVALID, "assignment is out of range");
    return json_read(status, error, "{s?[] s?{}}", "faults", "blocked");
}

json_t *post_status(Request *request, GError **error) {
    return check_status(request->json, error) &&
                   agent_report(request->db, request->caller.agent_id, request->json, error)
               ? json_object()
               : NULL;
}

typedef struct {
    json_int_t stored;
    json_int_t repeated;
    json_int_t records;
    json_t *refused;
} Receipt;

/* One bad chunk is refused by itself, so that it cannot block those behind it. */
static bool take_chunk(Request *request, const BatchEntry *entry, size_t index, Receipt *receipt,
                       GError **error) {
    const Caller *caller = &request->caller;
    g_autoptr(GError) refusal = NULL;
    g_autoptr(Chunk) chunk = chunk_decode(entry->chunk, &refusal);
    IngestResult result = INGEST_CONFLICT;
    if (chunk &&
        !(g_str_equal(chunk->head.task, caller->task) && g_str_equal(chunk->head.stream, caller->stream)))
        g_set_error(&refusal, WELDLOOP_ERROR, ERROR_DENIED, "this agent may write only the %s stream of %s",
                    caller->stream, caller->task);
    if (chunk && !refusal &&
        !records_ingest(request->db, caller->agent_id, chunk, entry->chunk, entry->clock_offset_us, &result,
                        error))
        return false;
    receipt->stored += result == INGEST_STORED;
    receipt->repeated += result == INGEST_REPEATED;
    receipt->records += result == INGEST_STORED ? (json_int_t)chunk_count(chunk) : 0;
    if (result == INGEST_CONFLICT)
        json_array_append_new(receipt->refused,
                              json_pack("{sI ss}", "index", (json_int_t)index, "reason",
                                        refusal
                                            ? refusal->message
                                            : "other content is stored under the same boot and sequence"));
    return true;
}

json_t *post_batch(Request *request, GError **error) {
    g_autoptr(GArray) batch = batch_decode(request->body, error);
    g_autoptr(Transaction) transaction =
        batch ? records_begin(request->db, request->caller.agent_id, error) : NULL;
    g_autoptr(json_t) refused = json_array();
    Receipt receipt = {.refused = refused};
    for (size_t i = 0; transaction && i < batch->len; i++)
        if (!take_chunk(request, &g_array_index(batch, BatchEntry, i), i, &receipt, error))
            return NULL;
    if (!transaction || !transaction_commit(transaction, error))
        return NULL;
    request->counters->stored_records += receipt.records;
    request->counters->repeated_chunks += receipt.repeated;
    request->counters->refused_chunks += (int64_t)json_array_size(refused);
    if (json_array_size(refused) > 0)
        g_warning("refused %zu chunks from %s: %s", json_array_size(refused), request->caller.name,
                  json_get_text(json_array_get(refused, 0), "reason"));
    return json_pack("{sI sI sO}", "stored", receipt.stored, "repeated", receipt.repeated, "refused",
                     refused);
}

/* Just after a rotation, one server may know a key that another has yet to load. */
static bool read_generation(const Request *request, int64_t *generation, GError **error) {
    int64_t ours = request->keys->trust.generation;
    return request_integer(request, "generation", ours, generation, error) &&
           (*generation <= ours ||
            FAIL(error, ERROR_CONFLICT,
                 "the agent trusts signing key %" PRId64 ", and this server's keys folder ends at %" PRId64,
                 *generation, ours));
}

json_t *get_assignment(Request *request, GError **error) {
    int64_t after = 0;
    int64_t wait_s = 0;
    int64_t generation = 0;
    Assignment assignment;
    if (!request_integer(request, "after", 0, &after, error) ||
        !request_integer(request, "wait_s", 0, &wait_s, error) ||
        !read_generation(request, &generation, error) ||
        !agent_assignment(request->db, request->caller.agent_id, &assignment, error))
        return NULL;
    json_t *handovers = json_array();
    for (generation = MAX(generation, 1); generation < request->keys->trust.generation; generation++)
        json_array_append(handovers, json_array_get(request->keys->handovers, generation - 1));
    g_autofree char *statement =
        assignment.number > after ? assignment_sign(request->keys->signing_key, &assignment) : NULL;
    if (!statement && json_array_size(handovers) == 0)
        request->wait_us = MIN(wait_s, LONGEST_POLL_S) * US_PER_S;
    return json_pack("{so ss?}", "handovers", handovers, "assignment", statement);
}

json_t *reply_with_bundle(Request *request, const char *hash, GError **error) {
    int64_t generation = 0;
    g_autoptr(GBytes) stored = bundle_get(request->db, hash, &generation, error);
    request->raw_reply = stored ? keys_sign_again(request->keys, stored, generation, error) : NULL;
    request->raw_type = "application/octet-stream";
    return request->raw_reply ? json_null() : NULL;
}

json_t *get_assigned_bundle(Request *request, GError **error) {
    int64_t generation = 0;
    Assignment assignment;
    if (!read_generation(request, &generation, error) ||
        !agent_assignment(request->db, request->caller.agent_id, &assignment, error))
        return NULL;
    if (!g_str_equal(request->segment, assignment.active.text) &&
        !g_str_equal(request->segment, assignment.shadow.text))
        return FAIL_NULL(error, ERROR_NOT_FOUND, "that bundle is not assigned to this agent");
    /* The agent would take a signature by a key that it does not know yet for a forgery. */
    if (generation != request->keys->trust.generation)
        return FAIL_NULL(error, ERROR_CONFLICT, "the signing key has changed; ask for the assignment again");
    return reply_with_bundle(request, request->segment, error);
}
