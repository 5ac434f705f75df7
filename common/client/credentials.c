#include "common/client/credentials.h"

#include "common/base/text.h"
#include "common/base/version.h"

enum { VERSION = 1 };
static const char invitation_prefix[] = "weldloop-invitation-";

void credentials_free(Credentials *credentials) {
    if (!credentials)
        return;
    g_free(credentials->url);
    g_free(credentials->authority);
    g_free(credentials->cell);
    g_free(credentials->role);
    g_free(credentials);
}

json_t *credentials_to_json(const Credentials *credentials) {
    return json_pack("{si ss* ss* ss ss ss ss sI sI}", "version", VERSION, "cell", credentials->cell, "role",
                     credentials->role, "url", credentials->url, "authority", credentials->authority, "token",
                     credentials->token.text, "signing_key", credentials->trust.key.text, "generation",
                     (json_int_t)credentials->trust.generation, "issued_us",
                     (json_int_t)credentials->issued_us);
}

static Credentials *credentials_from_json(const json_t *json, GError **error) {
    g_autoptr(Credentials) credentials = g_new0(Credentials, 1);
    credentials->url = g_strdup(json_get_text(json, "url"));
    credentials->authority = g_strdup(json_get_text(json, "authority"));
    credentials->cell = g_strdup(json_get_text(json, "cell"));
    credentials->role = g_strdup(json_get_text(json, "role"));
    credentials->trust.generation = json_get_integer(json, "generation");
    credentials->issued_us = json_get_integer(json, "issued_us");
    if (!credentials->url || !credentials->authority ||
        !hex_parse(json_get_text(json, "token"), &credentials->token) ||
        !hex_parse(json_get_text(json, "signing_key"), &credentials->trust.key))
        return FAIL_NULL(error, ERROR_INVALID, "the url, authority, token or signing key is missing");
    return g_steal_pointer(&credentials);
}

Credentials *credentials_read_file(const char *path, GError **error) {
    g_autoptr(json_t) json = json_read_file(path, VERSION, error);
    if (!json)
        return nullptr;
    Credentials *credentials = credentials_from_json(json, error);
    return credentials ? credentials : FAIL_NULL_WITHIN(error, "%s: ", path);
}

bool credentials_write_file(const Credentials *credentials, const char *path, GError **error) {
    g_autoptr(json_t) json = credentials_to_json(credentials);
    return json_write_file(path, json, error);
}

char *invitation_encode(const Credentials *credentials) {
    g_autoptr(json_t) json = credentials_to_json(credentials);
    g_autofree char *text = json_text(json);
    g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
    return g_strdup_printf("%s%d:%s", invitation_prefix, VERSION, encoded);
}

Credentials *invitation_decode(const char *text, GError **error) {
    const char *start = strstr(text, invitation_prefix);
    char *encoded = nullptr;
    if (start &&
        !version_check("the invitation", g_ascii_strtoll(start + strlen(invitation_prefix), &encoded, 10),
                       VERSION, error))
        return nullptr;
    g_autoptr(GBytes) decoded = text_decode_base64(encoded);
    g_autoptr(json_t) json = json_parse_bytes(decoded, nullptr);
    if (!json)
        return FAIL_NULL(error, ERROR_INVALID,
                         "that is not a whole invitation; make one with: weldloop agent invite");
    return credentials_from_json(json, error);
}
