#include "cloud/keys/keys.h"

#include "common/base/files.h"
#include "common/bundle/bundle.h"
#include "common/crypto/certificates.h"

#include <unistd.h>

enum { VERSION = 1, CERTIFICATE_DAYS = 397, RENEWAL_DAYS = 90 };

#define AUTHORITY_FILE "authority.pem"
#define SERVER_FILE "server.pem"
#define SIGNING_FILE "signing.json"

static bool has(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, nullptr);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static char *read_key(const char *folder, const char *name, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, nullptr);
    return file_read_text(path, error);
}

/* Takes the text, which is NULL if making it has failed. */
static bool write_key(const char *folder, const char *name, char *text, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, nullptr);
    g_autofree char *taken = text;
    return taken && file_write_text(path, taken, FILE_PRIVATE, error);
}

/* The key and its handovers are one file, so that a rotation is all or nothing. */
static bool write_new_signing_key(const char *folder, const Keys *retiring, GError **error) {
    g_autofree char *pem = signing_key_generate();
    g_autoptr(SigningKey) key = signing_key_from_pem(pem, error);
    if (!key)
        return false;
    g_autoptr(json_t) handovers = retiring ? json_deep_copy(retiring->handovers) : json_array();
    if (retiring) {
        g_autofree char *handover = handover_sign(
            retiring->signing_key, &(Trust){retiring->trust.generation + 1, *signing_key_public(key)});
        json_array_append_new(handovers, json_string(handover));
    }
    g_autoptr(json_t) json = json_pack("{si ss ss sO}", "version", VERSION, "private_key", pem, "first_key",
                                       retiring ? retiring->first_key.text : signing_key_public(key)->text,
                                       "handovers", handovers);
    return write_key(folder, SIGNING_FILE, json_text(json), error);
}

/* A plant's own certificate is left alone, unless `regardless`. Hosts are only ever added. */
static bool renew_certificate(const char *folder, const char *const *hosts, bool regardless, GError **error) {
    g_autofree char *authority = read_key(folder, AUTHORITY_FILE, error);
    g_autofree char *identity =
        authority && has(folder, SERVER_FILE) ? read_key(folder, SERVER_FILE, error) : nullptr;
    IdentityFacts facts = {.ours = true};
    if (!authority ||
        (has(folder, SERVER_FILE) && !(identity && identity_describe(authority, identity, &facts, error))))
        return false;
    g_auto(GStrv) known = facts.hosts ? facts.hosts : g_new0(char *, 1);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_addv(all, (const char **)known);
    /* A folder that is mounted as a secret cannot be written, and its certificate serves to the last day. */
    bool due = facts.days_left < (access(folder, W_OK) == 0 ? RENEWAL_DAYS : 1);
    for (; *hosts; hosts++)
        if (!g_strv_contains((const char *const *)known, *hosts)) {
            g_strv_builder_add(all, *hosts);
            due = true;
        }
    if (!(due && facts.ours) && facts.days_left < RENEWAL_DAYS / 3)
        g_warning("the certificate has %d days left; replace it with weldloop-server rotate certificate",
                  facts.days_left);
    g_auto(GStrv) names = g_strv_builder_end(all);
    return !(regardless || (due && facts.ours)) ||
           write_key(folder, SERVER_FILE,
                     identity_issue(authority, (const char *const *)names, CERTIFICATE_DAYS, error), error);
}

bool keys_exist(const char *folder) {
    return has(folder, SIGNING_FILE);
}

static json_t *read_signing_file(const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, SIGNING_FILE, nullptr);
    return json_read_file(path, VERSION, error);
}

/* Runs `change` while no other process changes the folder. The signing file's version is the whole folder's.
 */
static bool with_lock(const char *folder, bool (*change)(const char *, const void *, GError **),
                      const void *argument, GError **error) {
    int lock = folder_lock(folder, true, error);
    const bool started = lock >= 0 && keys_exist(folder);
    g_autoptr(json_t) signing = started ? read_signing_file(folder, error) : nullptr;
    bool changed = lock >= 0 && (signing || !started) && change(folder, argument, error);
    if (lock >= 0)
        close(lock);
    return changed;
}

static bool prepare(const char *folder, const void *hosts, GError **error) {
    return (has(folder, AUTHORITY_FILE) || write_key(folder, AUTHORITY_FILE, authority_generate(), error)) &&
           (keys_exist(folder) || write_new_signing_key(folder, nullptr, error)) &&
           renew_certificate(folder, hosts, false, error);
}

bool keys_prepare(const char *folder, const char *const *hosts, GError **error) {
    return with_lock(folder, prepare, hosts, error);
}

static bool rotate_signing_key(const char *folder, [[maybe_unused]] const void *nothing, GError **error) {
    g_autoptr(Keys) keys = keys_load(folder, error);
    return keys && write_new_signing_key(folder, keys, error);
}

bool keys_rotate_signing_key(const char *folder, GError **error) {
    return with_lock(folder, rotate_signing_key, nullptr, error);
}

static bool rotate_certificate(const char *folder, const void *plant_identity, GError **error) {
    if (!plant_identity)
        return renew_certificate(folder, (const char *[]){nullptr}, true, error);
    g_autofree char *authority = read_key(folder, AUTHORITY_FILE, error);
    return authority &&
           write_key(folder, SERVER_FILE, identity_adopt(authority, plant_identity, error), error);
}

bool keys_rotate_certificate(const char *folder, const char *plant_identity, GError **error) {
    return with_lock(folder, rotate_certificate, plant_identity, error);
}

static bool find_trust(const Keys *keys, int64_t generation, Trust *trust, GError **error) {
    *trust = (Trust){1, keys->first_key};
    while (trust->generation < generation)
        if (!handover_follow(json_string_value(json_array_get(keys->handovers, trust->generation - 1)), trust,
                             error))
            return FAIL_WITHIN(error, "the keys folder has no signing key %" PRId64 ": ", generation);
    return true;
}

Keys *keys_load(const char *folder, GError **error) {
    g_autoptr(Keys) keys = g_atomic_rc_box_new0(Keys);
    g_autoptr(json_t) json = read_signing_file(folder, error);
    const char *pem = nullptr;
    if (!json || !json_read(json, error, "{ss sO}", "private_key", &pem, "handovers", &keys->handovers))
        return nullptr;
    hex_parse(json_get_text(json, "first_key"), &keys->first_key);
    keys->signing_key = signing_key_from_pem(pem, error);
    if (!keys->signing_key ||
        !find_trust(keys, (int64_t)json_array_size(keys->handovers) + 1, &keys->trust, error))
        return nullptr;
    g_autofree char *authority = read_key(folder, AUTHORITY_FILE, error);
    keys->authority = authority ? identity_certificate(authority, error) : nullptr;
    keys->server_identity = keys->authority ? read_key(folder, SERVER_FILE, error) : nullptr;
    return keys->server_identity ? g_steal_pointer(&keys) : nullptr;
}

int keys_certificate_days_left(const Keys *keys) {
    IdentityFacts facts = {};
    if (identity_describe(keys->authority, keys->server_identity, &facts, nullptr))
        g_strfreev(facts.hosts);
    return facts.days_left;
}

Keys *keys_ref(Keys *keys) {
    return g_atomic_rc_box_acquire(keys);
}

static void keys_clear(void *pointer) {
    Keys *keys = pointer;
    g_free(keys->authority);
    g_free(keys->server_identity);
    signing_key_free(keys->signing_key);
    json_decref(keys->handovers);
}

void keys_unref(Keys *keys) {
    g_atomic_rc_box_release_full(keys, keys_clear);
}

GBytes *keys_sign_again(const Keys *keys, GBytes *bundle, int64_t generation, GError **error) {
    if (generation == keys->trust.generation)
        return g_bytes_ref(bundle);
    Trust earlier;
    g_autoptr(Bundle) checked =
        find_trust(keys, generation, &earlier, error) ? bundle_decode(bundle, &earlier.key, error) : nullptr;
    return checked ? bundle_sign(bundle, keys->signing_key, error) : nullptr;
}
