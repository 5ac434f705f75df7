#include "common/wire/statements.h"

#include "common/base/text.h"
#include "common/wire/envelope.h"

static const EnvelopeKind handover_kind = {"WLHANDOV", "key handover"};
static const EnvelopeKind assignment_kind = {"WLASSIGN", "assignment"};

static char *sign(const EnvelopeKind *kind, const SigningKey *key, const json_t *json) {
    g_autoptr(GBytes) payload = json_bytes(json);
    g_autoptr(GBytes) sealed = envelope_seal(kind, payload, key);
    return g_base64_encode(g_bytes_get_data(sealed, nullptr), g_bytes_get_size(sealed));
}

static json_t *verify(const EnvelopeKind *kind, const char *statement, const Trust *trust, GError **error) {
    g_autoptr(GBytes) sealed = text_decode_base64(statement);
    g_autoptr(GBytes) payload = envelope_open(kind, sealed, &trust->key, nullptr, error);
    return payload ? json_parse_bytes(payload, error) : nullptr;
}

char *handover_sign(const SigningKey *retiring, const Trust *next) {
    g_autoptr(json_t) json =
        json_pack("{sI ss}", "generation", (json_int_t)next->generation, "key", next->key.text);
    return sign(&handover_kind, retiring, json);
}

bool handover_follow(const char *handover, Trust *trust, GError **error) {
    g_autoptr(json_t) json = verify(&handover_kind, handover, trust, error);
    if (!json)
        return false;
    Trust next = {.generation = json_get_integer(json, "generation")};
    if (next.generation != trust->generation + 1 || !hex_parse(json_get_text(json, "key"), &next.key))
        return FAIL(error, ERROR_INVALID, "the handover does not name key %" PRId64, trust->generation + 1);
    *trust = next;
    return true;
}

json_t *assignment_to_json(const Assignment *assignment) {
    return json_pack("{sI ss ss ss sb}", "number", (json_int_t)assignment->number, "agent",
                     assignment->agent.text, "active", assignment->active.text, "shadow",
                     assignment->shadow.text, "force", assignment->force);
}

bool assignment_from_json(const json_t *json, Assignment *assignment, GError **error) {
    *assignment = (Assignment){json_get_integer(json, "number"), .force = json_get_flag(json, "force")};
    hex_parse(json_get_text(json, "shadow"), &assignment->shadow);
    if (!hex_parse(json_get_text(json, "agent"), &assignment->agent) ||
        !hex_parse(json_get_text(json, "active"), &assignment->active))
        return FAIL(error, ERROR_INVALID, "the assignment names no agent or no model");
    return true;
}

char *assignment_sign(const SigningKey *key, const Assignment *assignment) {
    g_autoptr(json_t) json = assignment_to_json(assignment);
    return sign(&assignment_kind, key, json);
}

bool assignment_accept(const char *statement, const Trust *trust, Assignment *current, GError **error) {
    g_autoptr(json_t) json = verify(&assignment_kind, statement, trust, error);
    Assignment offered;
    if (!json || !assignment_from_json(json, &offered, error))
        return false;
    if (!hex_equal(&offered.agent, &current->agent))
        return FAIL(error, ERROR_INVALID, "the assignment is for another agent");
    if (offered.number <= current->number)
        return FAIL(error, ERROR_INVALID, "assignment %" PRId64 " is not newer than %" PRId64, offered.number,
                    current->number);
    *current = offered;
    return true;
}
