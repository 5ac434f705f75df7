#include "common/formats/npy.h"

#include "common/base/files.h"
#include "common/base/version.h"

#define MAGIC "\x93NUMPY"
enum { LATEST_VERSION = 3, MAGIC_BYTES = 6, PREFIX_BYTES = 10, HEADER_ALIGNMENT = 64 };

struct Npy {
    GMappedFile *file;
    const uint8_t *data;
    size_t pages;
    size_t rows;
    size_t columns;
    bool fortran_order;
    bool big_endian;
    char kind; /* 'f', 'i' or 'u' */
    size_t item_bytes;
};

static GStrv match(const char *pattern, const char *text) {
    GStrv parts = g_regex_split_simple(pattern, text, G_REGEX_RAW, 0);
    if (g_strv_length(parts) > 1)
        return parts;
    g_strfreev(parts);
    return nullptr;
}

static bool read_description(Npy *npy, const char *header, GError **error) {
    g_auto(GStrv) type = match("'descr': *'([<>|])(f[48]|[iu][1248])'", header);
    if (!type)
        return FAIL(error, ERROR_INVALID, "expected an array of integers, float32 or float64");
    g_auto(GStrv) shape = match("'shape': *\\((?:(\\d{1,9}), *)?(\\d{1,9}), *(\\d{1,9})\\)", header);
    if (!shape)
        return FAIL(error, ERROR_INVALID, "expected the shape (rows, columns) or (frames, rows, columns)");
    npy->big_endian = type[1][0] == '>';
    npy->kind = type[2][0];
    npy->item_bytes = type[2][1] - '0';
    npy->pages = *shape[1] ? g_ascii_strtoull(shape[1], nullptr, 10) : 1;
    npy->rows = g_ascii_strtoull(shape[2], nullptr, 10);
    npy->columns = g_ascii_strtoull(shape[3], nullptr, 10);
    npy->fortran_order = strstr(header, "'fortran_order': True");
    return image_check_size(npy->rows * (npy->pages > 0), npy->columns, error);
}

static bool read_header(Npy *npy, GError **error) {
    const uint8_t *bytes = (const uint8_t *)g_mapped_file_get_contents(npy->file);
    size_t size = g_mapped_file_get_length(npy->file);
    if (size < PREFIX_BYTES || memcmp(bytes, MAGIC, MAGIC_BYTES) != 0)
        return FAIL(error, ERROR_INVALID, "not a .npy file");
    if (!version_check("the file", bytes[MAGIC_BYTES], LATEST_VERSION, error))
        return false;
    /* Later versions have two more bytes of length, which are zeros for any array of plain numbers. */
    size_t start = PREFIX_BYTES + (bytes[MAGIC_BYTES] > 1 ? 2 : 0);
    size_t length = bytes[PREFIX_BYTES - 2] | bytes[PREFIX_BYTES - 1] << 8;
    if (start + length > size)
        return FAIL(error, ERROR_INVALID, "the file is cut short");
    g_autofree char *header = g_strndup((const char *)bytes + start, length);
    if (!read_description(npy, header, error))
        return false;
    npy->data = bytes + start + length;
    size_t needed = npy->pages * npy->rows * npy->columns * npy->item_bytes;
    return needed <= size - start - length ||
           FAIL(error, ERROR_INVALID, "the file is cut short: its shape needs %zu bytes of values", needed);
}

Npy *npy_open(const char *path, GError **error) {
    Npy npy = {.file = g_mapped_file_new(path, false, error)};
    if (!npy.file)
        return nullptr;
    if (read_header(&npy, error))
        return g_memdup2(&npy, sizeof npy);
    g_mapped_file_unref(npy.file);
    return FAIL_NULL_WITHIN(error, "%s: ", path);
}

void npy_close(Npy *npy) {
    g_mapped_file_unref(npy->file);
    g_free(npy);
}

size_t npy_page_count(const Npy *npy) {
    return npy->pages;
}

static float item_at(const Npy *npy, size_t index) {
    const uint8_t *bytes = npy->data + index * npy->item_bytes;
    union {
        uint64_t bits;
        double wide;
    } item = {};
    for (size_t i = 0; i < npy->item_bytes; i++)
        item.bits = item.bits << 8 | bytes[npy->big_endian ? i : npy->item_bytes - 1 - i];
    union {
        uint32_t bits;
        float narrow;
    } half = {(uint32_t)item.bits};
    size_t unused_bits = (64 - 8 * npy->item_bytes) % 64;
    return npy->kind == 'u'       ? (float)item.bits
           : npy->kind == 'i'     ? (float)((int64_t)(item.bits << unused_bits) >> unused_bits)
           : npy->item_bytes == 4 ? half.narrow
                                  : (float)item.wide;
}

Image *npy_page(const Npy *npy, size_t page) {
    Image *image = image_new(npy->rows, npy->columns, SAMPLE_FLOAT);
    for (size_t row = 0; row < npy->rows; row++)
        for (size_t column = 0; column < npy->columns; column++)
            image->f32[row * npy->columns + column] =
                item_at(npy, npy->fortran_order ? (column * npy->rows + row) * npy->pages + page
                                                : (page * npy->rows + row) * npy->columns + column);
    return image;
}

bool npy_write(const char *path, const float *values, size_t pages, size_t rows, size_t columns,
               GError **error) {
    GString *file = g_string_new_len(MAGIC "\x01\0\0\0", PREFIX_BYTES);
    g_string_append_printf(file, "{'descr': '%cf4', 'fortran_order': False, 'shape': (%zu, %zu, %zu), }",
                           G_BYTE_ORDER == G_BIG_ENDIAN ? '>' : '<', pages, rows, columns);
    while ((file->len + 1) % HEADER_ALIGNMENT)
        g_string_append_c(file, ' ');
    g_string_append_c(file, '\n');
    file->str[PREFIX_BYTES - 2] = (char)(file->len - PREFIX_BYTES);
    g_string_append_len(file, (const char *)values, (gssize)(pages * rows * columns * sizeof *values));
    g_autoptr(GBytes) content = g_string_free_to_bytes(file);
    return file_write(path, content, FILE_SHARED, error);
}
