#include "common/formats/safetensors.h"
#include "common/tasks/melt_pool/model_file.h"
#include "common/tasks/task.h"
#include "tests/support/fixtures.h"
#include "tests/support/testing.h"

#include <math.h>

static Model *model;
static GBytes *unsigned_file;
static GBytes *signed_file;
static SigningKey *key;

static SigningKey *new_key(void) {
    g_autofree char *pem = signing_key_generate();
    return signing_key_from_pem(pem, nullptr);
}

static int make_bundle(void **) {
    g_autoptr(Config) config = small_config();
    model = untrained_model(config);
    key = new_key();
    unsigned_file = model_encode(model, nullptr);
    signed_file = bundle_sign(unsigned_file, key, nullptr);
    return 0;
}

static void signing_keeps_the_hash_and_the_weights(void **) {
    g_autoptr(Bundle) plain = bundle_decode(unsigned_file, nullptr, nullptr);
    g_autoptr(Bundle) verified = bundle_decode(signed_file, signing_key_public(key), nullptr);
    assert_string_equal(plain->hash.text, verified->hash.text);
    assert_succeeds(task_check_bundle(verified, &error));
    for (size_t i = 0; i < tensors_count(model->weights); i++) {
        const Tensor *tensor = tensors_at(model->weights, i);
        assert_memory_equal(tensors_find(verified->weights, tensor->name)->data, tensor->data,
                            shape_count(tensor->shape) * sizeof(float));
    }
}

static void any_changed_or_missing_byte_is_refused(void **) {
    Random random = random_seeded(1);
    size_t size = g_bytes_get_size(signed_file);
    for (size_t trial = 0; trial < 200; trial++) {
        size_t at = trial < 16 ? trial : trial < 120 ? size - (trial - 15) : random_below(&random, size);
        uint8_t *copy = g_memdup2(g_bytes_get_data(signed_file, nullptr), size);
        copy[at] ^= 1U << random_below(&random, 8);
        g_autoptr(GBytes) changed = g_bytes_new_take(copy, size);
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(signed_file, 0, at);
        assert_fails(bundle_decode(changed, signing_key_public(key), &error), "model");
        assert_fails(bundle_decode(cut, signing_key_public(key), &error), "model");
        assert_fails(bundle_decode(cut, nullptr, &error), "model");
        if (at < size - SIGNATURE_BYTES)
            assert_fails(bundle_decode(changed, nullptr, &error), "model");
    }
}

static void an_unsigned_or_foreign_bundle_is_refused(void **) {
    g_autoptr(SigningKey) stranger = new_key();
    g_autoptr(GBytes) foreign = bundle_sign(unsigned_file, stranger, nullptr);
    assert_fails(bundle_decode(foreign, signing_key_public(key), &error), "signature does not hold");
    assert_fails(bundle_decode(unsigned_file, signing_key_public(key), &error), "signature does not hold");
}

static void a_model_must_reproduce_its_test_vectors(void **) {
    g_autoptr(Bundle) bundle = bundle_decode(unsigned_file, nullptr, nullptr);
    tensors_find(bundle->weights, "fc2.bias")->data[0] += 0.1f;
    assert_fails(task_check_bundle(bundle, &error), "fails its test vectors");
}

static void weights_that_are_not_finite_are_neither_written_nor_read(void **) {
    g_autoptr(Model) diverged = model_copy(model);
    tensors_find(diverged->weights, "fc1.weight")->data[3] = NAN;
    assert_fails(model_encode(diverged, &error), "fc1.weight holds a value that is not finite");

    g_autoptr(Bundle) bundle = bundle_decode(unsigned_file, nullptr, nullptr);
    tensors_find(bundle->weights, "fc1.weight")->data[3] = INFINITY;
    g_autoptr(GBytes) file = bundle_encode(bundle);
    g_autoptr(GBytes) signed_anyway = bundle_sign(file, key, nullptr);
    assert_fails(bundle_decode(signed_anyway, signing_key_public(key), &error), "not finite");
}

static void a_newer_manifest_is_refused(void **) {
    g_autoptr(Bundle) bundle = bundle_decode(unsigned_file, nullptr, nullptr);
    json_object_set_new(bundle->manifest, "version", json_integer(2));
    assert_fails(task_check_bundle(bundle, &error), "the manifest has format version 2");
}

#define ENTRY(name, shape, offsets)                                                                          \
    "\"" name "\":{\"dtype\":\"F32\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

static void a_malformed_safetensors_file_is_refused(void **) {
    static const char *const cases[][2] = {
        {"{" ENTRY("a", "[2]", "[0,8]") "," ENTRY("a", "[2]", "[8,16]") "}", "duplicate"},
        {"{" ENTRY("a", "[2]", "[0,8]") "," ENTRY("b", "[3]", "[4,16]") "}", "overlaps"},
        {"{" ENTRY("a", "[2]", "[8,16]") "}", "hole"},
        {"{" ENTRY("a", "[2]", "[0,8]") "}", "8 bytes follow"},
        {"{" ENTRY("a", "[5]", "[0,20]") "}", "cut short"},
        {"{" ENTRY("a", "[3]", "[0,16]") "}", "do not fit"},
        {"{" ENTRY("a", "[4294967296,4294967296]", "[0,0]") "}", "impossible"},
        {"{\"a\":{\"dtype\":\"F16\",\"shape\":[8],\"data_offsets\":[0,16]}}", "float32"},
        {"[]", "header"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint64_t length = strlen(cases[i][0]);
        g_autoptr(GString) file = g_string_new_len((const char *)&length, sizeof length);
        g_string_append_printf(file, "%s%16s", cases[i][0], "");
        assert_fails(safetensors_decode(file->str, file->len, nullptr, &error), cases[i][1]);
    }
    assert_fails(safetensors_decode("PK\3\4 a pickle", 13, nullptr, &error), "not a safetensors file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signing_keeps_the_hash_and_the_weights),
        cmocka_unit_test(any_changed_or_missing_byte_is_refused),
        cmocka_unit_test(an_unsigned_or_foreign_bundle_is_refused),
        cmocka_unit_test(a_model_must_reproduce_its_test_vectors),
        cmocka_unit_test(weights_that_are_not_finite_are_neither_written_nor_read),
        cmocka_unit_test(a_newer_manifest_is_refused),
        cmocka_unit_test(a_malformed_safetensors_file_is_refused),
    };
    return cmocka_run_group_tests(tests, make_bundle, nullptr);
}
