#include "common/formats/safetensors.h"

#include <stdckdint.h>

static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN);

enum { MOST_HEADER_BYTES = 1 << 20 };
static const char metadata_key[] = "__metadata__";

GBytes *safetensors_encode(const Tensors *tensors, const json_t *metadata) {
    g_autoptr(json_t) header = json_object();
    g_autoptr(GByteArray) body = g_byte_array_new();
    if (metadata)
        json_object_set(header, metadata_key, (json_t *)metadata);
    for (size_t i = 0; i < tensors_count(tensors); i++) {
        const Tensor *tensor = tensors_at(tensors, i);
        json_t *shape = json_array();
        for (size_t axis = 0; axis < tensor->shape.rank; axis++)
            json_array_append_new(shape, json_integer((json_int_t)tensor->shape.sizes[axis]));
        json_int_t begin = body->len;
        g_byte_array_append(body, (const guint8 *)tensor->data, shape_count(tensor->shape) * sizeof(float));
        json_object_set_new(header, tensor->name,
                            json_pack("{ss so s[II]}", "dtype", "F32", "shape", shape, "data_offsets", begin,
                                      (json_int_t)body->len));
    }
    g_autofree char *text = json_text(header);
    uint64_t padded = (strlen(text) + 7) / 8 * 8;
    GString *file = g_string_new_len((const char *)&padded, sizeof padded);
    g_string_append_printf(file, "%-*s", (int)padded, text);
    return g_string_free_to_bytes(g_string_append_len(file, (const char *)body->data, body->len));
}

typedef struct {
    const char *name;
    Shape shape;
    json_int_t begin;
    json_int_t end;
} Entry;

static bool read_entry(const json_t *json, Entry *entry, GError **error) {
    const char *type = nullptr;
    json_t *shape = nullptr;
    if (!json_read(json, error, "{ss so s[II!]}", "dtype", &type, "shape", &shape, "data_offsets",
                   &entry->begin, &entry->end))
        return false;
    if (!g_str_equal(type, "F32"))
        return FAIL(error, ERROR_INVALID, "its type is %s; save the weights as float32", type);
    if (!json_is_array(shape) || json_array_size(shape) > MAX_RANK)
        return FAIL(error, ERROR_INVALID, "its shape must be a list of at most %d sizes", MAX_RANK);
    size_t bytes = sizeof(float);
    for (; entry->shape.rank < json_array_size(shape); entry->shape.rank++) {
        const json_t *size = json_array_get(shape, entry->shape.rank);
        if (!json_is_integer(size) || json_integer_value(size) < 0 ||
            ckd_mul(&bytes, bytes, json_integer_value(size)))
            return FAIL(error, ERROR_INVALID, "its shape is impossible");
        entry->shape.sizes[entry->shape.rank] = json_integer_value(size);
    }
    if (entry->begin < 0 || entry->end < entry->begin || (size_t)(entry->end - entry->begin) != bytes)
        return FAIL(error, ERROR_INVALID, "its offsets do not fit its shape");
    return true;
}

static int compare_entries(const void *left, const void *right) {
    const Entry *a = left;
    const Entry *b = right;
    return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin)
                                : (a->end > b->end) - (a->end < b->end);
}

static Tensors *read_tensors(json_t *header, const char *body, size_t body_size, GError **error) {
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    const char *name = nullptr;
    json_t *json = nullptr;
    json_object_foreach (header, name, json) {
        Entry entry = {.name = name};
        if (g_str_equal(name, metadata_key))
            continue;
        if (!read_entry(json, &entry, error))
            return FAIL_NULL_WITHIN(error, "tensor %s: ", name);
        g_array_append_val(entries, entry);
    }
    g_array_sort(entries, compare_entries);

    g_autoptr(Tensors) tensors = tensors_new();
    size_t covered = 0;
    for (size_t i = 0; i < entries->len; i++) {
        const Entry *entry = &g_array_index(entries, Entry, i);
        if ((size_t)entry->begin != covered)
            return FAIL_NULL(error, ERROR_INVALID, "tensor %s overlaps another, or follows a hole",
                             entry->name);
        if ((size_t)entry->end > body_size)
            return FAIL_NULL(error, ERROR_INVALID, "the file is cut short in tensor %s", entry->name);
        memcpy(tensors_add(tensors, entry->name, entry->shape)->data, body + covered, entry->end - covered);
        covered = entry->end;
    }
    if (covered != body_size)
        return FAIL_NULL(error, ERROR_INVALID, "%zu bytes follow the last tensor", body_size - covered);
    return g_steal_pointer(&tensors);
}

Tensors *safetensors_decode(const void *data, size_t size, json_t **metadata, GError **error) {
    uint64_t header_size = UINT64_MAX;
    if (size >= sizeof header_size)
        memcpy(&header_size, data, sizeof header_size);
    if (header_size > MOST_HEADER_BYTES || header_size > size - sizeof header_size)
        return FAIL_NULL(error, ERROR_INVALID,
                         "not a safetensors file; convert a PyTorch file with safetensors.torch.save_file()");
    const char *text = (const char *)data + sizeof header_size;
    g_autoptr(json_t) header = json_parse(text, header_size, error);
    if (!header || !json_read(header, error, "{}"))
        return FAIL_NULL_WITHIN(error, "safetensors header: ");
    Tensors *tensors =
        read_tensors(header, text + header_size, size - sizeof header_size - header_size, error);
    if (tensors && metadata)
        *metadata = json_incref(json_object_get(header, metadata_key));
    return tensors;
}
