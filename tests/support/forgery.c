#include "tests/support/forgery.h"

#include "cloud/keys/keys.h"
#include "cloud/store/query.h"
#include "common/tasks/melt_pool/model_file.h"

#include <math.h>

GBytes *forge(const Model *model, Forgery how, Hex *hash) {
    static int count;
    g_autoptr(GBytes) sound = model_encode(model, nullptr);
    g_autoptr(Bundle) bundle = bundle_decode(sound, nullptr, nullptr);
    json_object_set_new(json_object_get(bundle->manifest, "lineage"), "forgery", json_integer(count++));
    if (how == FORGED_NAN || how == FORGED_UNTESTED)
        tensors_find(bundle->weights, "fc2.bias")->data[0] += how == FORGED_NAN ? NAN : 5;

    g_autoptr(Keys) keys = keys_load(format("%s/keys", plant->data), nullptr);
    g_autofree char *pem = signing_key_generate();
    g_autoptr(SigningKey) stranger = signing_key_from_pem(pem, nullptr);
    g_autoptr(GBytes) plain = bundle_encode(bundle);
    g_autoptr(GBytes) file =
        bundle_sign(plain, how == FORGED_FOREIGN ? stranger : keys->signing_key, nullptr);
    size_t size = g_bytes_get_size(file);
    uint8_t *bytes = g_memdup2(g_bytes_get_data(file, nullptr), size);
    *hash = how == FORGED_SWAPPED ? secret_token() : digest_hex(bytes, size - DIGEST_BYTES - SIGNATURE_BYTES);
    bytes[size / 2] ^= how == FORGED_CHANGED;
    return g_bytes_new_take(bytes, how == FORGED_TRUNCATED ? size - 100 : size);
}

int64_t forge_release(const Model *model, Forgery how, const char *group) {
    Hex hash;
    g_autoptr(GBytes) file = forge(model, how, &hash);
    g_autoptr(json_t) row =
        db_row(plant_db(), nullptr,
               "WITH b AS (INSERT INTO bundles VALUES ($1, 1, '{}', $2) RETURNING hash)"
               " INSERT INTO releases (line_id, bundle, requested_by, champions)"
               " SELECT id, hash, '" FORGER "', '{}' FROM b, lines WHERE group_name = $3 RETURNING id",
               "sbs", hash.text, file, group);
    return json_get_integer(row, "id");
}
