/* The installation's secrets, in one private folder that all servers and trainers share. */
#pragma once

#include "common/wire/statements.h"

/* A snapshot. It never changes, and any thread may hold a reference. */
typedef struct {
    char *authority;       /* its certificate */
    char *server_identity; /* key and certificates */
    SigningKey *signing_key;
    Trust trust; /* that key's */
    Hex first_key;
    json_t *handovers; /* from the first key to this one */
} Keys;

/* Makes what is missing. Renews a server certificate of our own that is near its end or lacks a host. */
[[nodiscard]] bool keys_prepare(const char *folder, const char *const *hosts, GError **error);

/* Whether the folder holds a signing key, usable or not. */
bool keys_exist(const char *folder);

Keys *keys_load(const char *folder, GError **error);
int keys_certificate_days_left(const Keys *keys);

Keys *keys_ref(Keys *keys);
void keys_unref(Keys *keys);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keys, keys_unref)

/* A bundle that an earlier key signed, signed by the present one. */
GBytes *keys_sign_again(const Keys *keys, GBytes *bundle, int64_t generation, GError **error);

/* The retired key is destroyed. */
[[nodiscard]] bool keys_rotate_signing_key(const char *folder, GError **error);

/* `plant_identity` is the plant's own key and certificates, or NULL for a new one of ours. */
[[nodiscard]] bool keys_rotate_certificate(const char *folder, const char *plant_identity, GError **error);
