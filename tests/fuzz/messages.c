/* What agents send to the server, and what the server and a broker send to them. */
#include "edge/melt_pool/messages.h"
#include "common/client/credentials.h"
#include "common/tasks/melt_pool/records.h"
#include "common/wire/batch.h"
#include "common/wire/envelope.h"
#include "tests/fuzz/target.h"
#include "tests/support/tiny_models.h"

/* What is accepted must also come back from its own encoding, and be safe for a trainer to read. */
static bool read_chunk(GBytes *encoded, GError **error) {
    g_autoptr(Chunk) chunk = chunk_decode(encoded, error);
    if (!chunk)
        return false;
    g_autoptr(GBytes) again = chunk_encode(chunk);
    g_autoptr(Chunk) same = chunk_decode(again, nullptr);
    g_assert(same && chunk_count(same) == chunk_count(chunk) && json_equal(same->fields, chunk->fields));
    weld_free(weld_from_chunk(chunk, nullptr, tiny_model()->config, nullptr));
    g_free(verdicts_from_chunk(chunk, &tiny_model()->config->schema, false));
    return true;
}

/* A lone chunk is tried too, since a batch gives each one's length. */
static bool read_batch(GBytes *input, GError **error) {
    if (read_chunk(input, nullptr))
        return true;
    g_autoptr(GArray) batch = batch_decode(input, error);
    for (size_t i = 0; batch && i < batch->len; i++)
        if (!read_chunk(g_array_index(batch, BatchEntry, i).chunk, error))
            return false;
    return batch != nullptr;
}

static void sow_batch(GPtrArray *seeds) {
    g_ptr_array_add(seeds, tiny_chunk(1));
    g_ptr_array_add(seeds, tiny_batch(1));
}

const Target batch_target = {"batch", read_batch, sow_batch};

static SigningKey *key;

static void make_key(void) {
    g_autofree char *pem = signing_key_generate();
    key = signing_key_from_pem(pem, nullptr);
}

static char *signed_as(const EnvelopeKind *kind, GBytes *payload) {
    g_autoptr(GBytes) sealed = envelope_seal(kind, payload, key);
    return g_base64_encode(g_bytes_get_data(sealed, nullptr), g_bytes_get_size(sealed));
}

/* The input is JSON: an assignment or a handover, which is signed first, or credentials. */
static bool read_statement(GBytes *input, GError **error) {
    Trust trust = {1, *signing_key_public(key)};
    g_autofree char *assignment = signed_as(&(EnvelopeKind){"WLASSIGN", ""}, input);
    g_autofree char *handover = signed_as(&(EnvelopeKind){"WLHANDOV", ""}, input);
    if (assignment_accept(assignment, &trust, &(Assignment){.agent = digest_text("")}, nullptr) ||
        handover_follow(handover, &trust, nullptr))
        return true;
    g_autoptr(Credentials) credentials = credentials_read_file(input_file("credentials.json", input), error);
    return credentials != nullptr;
}

static void sow_statement(GPtrArray *seeds) {
    const Hex hash = digest_text("");
    g_autoptr(json_t) assignment = assignment_to_json(&(Assignment){1, hash, hash, hash});
    g_autoptr(json_t) credentials = credentials_to_json(
        &(Credentials){"https://localhost:1", "authority", "cell", PREDICTOR_ROLE, hash, {1, hash}, 1});
    g_ptr_array_add(seeds, json_bytes(assignment));
    g_ptr_array_add(seeds, json_bytes(credentials));
    sow_text(seeds, format("{\"generation\":2,\"key\":\"%s\"}", hash.text));
}

const Target statement_target = {"statement", read_statement, sow_statement, make_key};

static bool read_mqtt(GBytes *input, [[maybe_unused]] GError **error) {
    g_autoptr(GString) header = g_string_new(nullptr);
    g_autoptr(GString) lines = g_string_new(nullptr);
    for (int repeat = 0; repeat < 2; repeat++)
        message_to_lines(g_bytes_get_data(input, nullptr), g_bytes_get_size(input), header, lines);
    return true;
}

static void sow_mqtt(GPtrArray *seeds) {
    sow_text(seeds,
             "{\"time_s\":1.5,\"weld\":\"w \\\"1\\\"\",\"area\":3,\"intervened\":true,\"tilt_deg\":null}");
    sow_text(seeds, "1,2,3\nend");
}

const Target mqtt_target = {"mqtt", read_mqtt, sow_mqtt};
