/* What agents call. */
#include "cloud/api/handlers.h"
#include "cloud/store/agents.h"
#include "cloud/store/releases.h"
#include "cloud/store/uploads.h"
#include "common/base/clock.h"
#include "common/wire/batch.h"

enum { LONGEST_POLL_S = 50, MOST_FAULTS = 32 };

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
    if (!json_read(status, error, "{s?[] s?{}}", "faults", "blocked"))
        return false;
    const json_t *faults = json_object_get(status, "faults");
    bool all_texts = json_array_size(faults) <= MOST_FAULTS;
    for (size_t i = 0; i < json_array_size(faults); i++)
        all_texts &= json_is_string(json_array_get(faults, i));
    const char *bundle = nullptr;
    json_t *reason = nullptr;
    json_object_foreach (json_object_get(status, "blocked"), bundle, reason)
        all_texts &= json_is_string(reason);
    return all_texts ||
           FAIL(error, ERROR_INVALID,
                "faults must be up to %d texts, and blocked must give a text for each model", MOST_FAULTS);
}

json_t *post_status(Request *request, GError **error) {
    return check_status(request->json, error) ? json_object() : nullptr;
}

bool store_statuses(Request *const *requests, size_t count, GError **error) {
    g_autofree Report *reports = g_new(Report, count);
    for (size_t i = 0; i < count; i++)
        reports[i] = (Report){requests[i]->caller.agent_id, requests[i]->json};
    return agents_report(requests[0]->db, reports, count, error);
}

json_t *post_batch(Request *request, GError **error) {
    request->batch = batch_decode(request->body, error);
    return request->batch ? json_object() : nullptr;
}

static void give_receipt(Request *request, const Upload *upload) {
    size_t refused = json_array_size(upload->refused);
    request->counters->stored_records += upload->stored_records;
    request->counters->repeated_chunks += upload->repeated_chunks;
    request->counters->refused_chunks += (int64_t)refused;
    request->started_runs = upload->started_runs;
    if (refused > 0)
        g_warning("refused %zu chunks from %s: %s", refused, request->caller.name,
                  json_get_text(json_array_get(upload->refused, 0), "reason"));
    json_object_update_new(request->reply,
                           json_pack("{sI sI sO}", "stored", (json_int_t)upload->stored_chunks, "repeated",
                                     (json_int_t)upload->repeated_chunks, "refused", upload->refused));
}

bool store_batches(Request *const *requests, size_t count, GError **error) {
    g_autofree Upload *uploads = g_new(Upload, count);
    for (size_t i = 0; i < count; i++)
        uploads[i] = (Upload){&requests[i]->caller, requests[i]->batch, .refused = json_array()};
    bool stored = uploads_store(requests[0]->db, uploads, count, error);
    for (size_t i = 0; i < count; i++) {
        if (stored)
            give_receipt(requests[i], &uploads[i]);
        json_decref(uploads[i].refused);
    }
    return stored;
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
        return nullptr;
    json_t *handovers = json_array();
    for (generation = MAX(generation, 1); generation < request->keys->trust.generation; generation++)
        json_array_append(handovers, json_array_get(request->keys->handovers, generation - 1));
    g_autofree char *statement =
        assignment.number > after ? assignment_sign(request->keys->signing_key, &assignment) : nullptr;
    if (!statement && json_array_size(handovers) == 0)
        request->wait_us = MIN(wait_s, LONGEST_POLL_S) * US_PER_S;
    return json_pack("{so ss?}", "handovers", handovers, "assignment", statement);
}

json_t *reply_with_bundle(Request *request, const char *hash, GError **error) {
    int64_t generation = 0;
    g_autoptr(GBytes) stored = bundle_get(request->db, hash, &generation, error);
    request->raw_reply = stored ? keys_sign_again(request->keys, stored, generation, error) : nullptr;
    request->raw_type = "application/octet-stream";
    return request->raw_reply ? json_null() : nullptr;
}

json_t *get_assigned_bundle(Request *request, GError **error) {
    int64_t generation = 0;
    Assignment assignment;
    if (!read_generation(request, &generation, error) ||
        !agent_assignment(request->db, request->caller.agent_id, &assignment, error))
        return nullptr;
    if (!g_str_equal(request->segment, assignment.active.text) &&
        !g_str_equal(request->segment, assignment.shadow.text))
        return FAIL_NULL(error, ERROR_NOT_FOUND, "that bundle is not assigned to this agent");
    /* The agent would take a signature by a key that it does not know yet for a forgery. */
    if (generation != request->keys->trust.generation)
        return FAIL_NULL(error, ERROR_CONFLICT, "the signing key has changed; ask for the assignment again");
    return reply_with_bundle(request, request->segment, error);
}
