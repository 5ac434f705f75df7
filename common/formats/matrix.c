#include "common/formats/matrix.h"

#include "common/formats/npy.h"
#include "common/formats/suffix.h"
#include "common/formats/table.h"

#include <math.h>

struct MatrixFile {
    ImageFile *images;
    Npy *npy;
    size_t page;
    Table *table;
    bool at_values; /* the table stands at a matrix's first row */
    bool numbered;  /* its rows start with their numbers */
};

static bool is_image(const char *path) {
    return suffix_is(path, ".tif", ".tiff", ".png");
}

bool matrix_has_suffix(const char *path) {
    return suffix_is_table(path) || suffix_is(path, ".npy") || is_image(path);
}

/* A title holds at most one number, or more words than numbers. */
static bool holds_values(const Table *table) {
    size_t numbers = 0;
    size_t words = 0;
    for (size_t column = 0; column < table_width(table) && numbers < words + 3; column++) {
        bool number = table_is_number(table, column);
        numbers += number;
        words += !number && *table_text(table, column);
    }
    return numbers >= 2 && numbers > words;
}

/* As pandas and spreadsheets head a matrix: 0, 1, 2 or 1, 2, 3, perhaps after a corner cell. */
static bool numbers_the_columns(const Table *table) {
    size_t first = !table_is_number(table, 0);
    size_t base = g_str_equal(table_text(table, first), "1");
    for (size_t column = first; column < table_width(table); column++) {
        char expected[24];
        g_snprintf(expected, sizeof expected, "%zu", base + column - first);
        if (!g_str_equal(table_text(table, column), expected))
            return false;
    }
    return true;
}

/* Goes from the present row to the next matrix, if there is one. */
static bool find_values(MatrixFile *file, TableResult row, GError **error) {
    for (; row == TABLE_ROW; row = table_next(file->table, error)) {
        if (!holds_values(file->table))
            continue;
        if (!numbers_the_columns(file->table))
            break;
        file->numbered = !table_is_number(file->table, 0);
    }
    file->at_values = row == TABLE_ROW;
    return row != TABLE_FAILED;
}

/* What the rows so far have held in their first cell. */
typedef struct {
    bool numbers;
    bool labels;
} FirstColumn;

static bool read_row(Table *table, size_t columns, GArray *values, FirstColumn *first, GError **error) {
    if (table_width(table) > columns || table_cell_count(table) < columns)
        return table_fail(table, error, "%zu cells, and the matrix's first row has %zu", table_width(table),
                          columns);
    if (values->len + columns > IMAGE_MOST_PIXELS)
        return table_fail(table, error, "a matrix may have %d million values", IMAGE_MOST_PIXELS >> 20);
    bool labelled = !table_is_number(table, 0);
    first->numbers |= !labelled;
    first->labels |= labelled && *table_text(table, 0);
    if (first->numbers && first->labels)
        return table_fail_cell(table, 0,
                               labelled ? "a number" : "no number, since the column starts with text", error);
    for (size_t column = 0; column < columns; column++) {
        double number = NAN;
        if ((column > 0 || !labelled) && !table_number(table, column, &number, error))
            return false;
        float value = (float)number;
        g_array_append_val(values, value);
    }
    return true;
}

static bool starts_frame(const Table *table) {
    return g_ascii_strncasecmp(table_text(table, 0), "frame", strlen("frame")) == 0;
}

static Image *read_text(MatrixFile *file, GError **error) {
    size_t columns = table_width(file->table);
    size_t rows = 0;
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(float));
    FirstColumn first = {};
    file->at_values = false;
    TableResult row;
    do {
        if (!read_row(file->table, columns, values, &first, error))
            return nullptr;
        rows++;
        row = table_next(file->table, error);
    } while (row == TABLE_ROW && holds_values(file->table) && !starts_frame(file->table) &&
             !numbers_the_columns(file->table));
    size_t skipped = !first.numbers || file->numbered;
    if (!find_values(file, row, error))
        return nullptr;
    Image *image = image_new(rows, columns - skipped, SAMPLE_FLOAT);
    for (size_t i = 0; i < rows; i++)
        memcpy(image->f32 + i * image->columns, (float *)values->data + i * columns + skipped,
               image->columns * sizeof(float));
    return image;
}

static bool open_text(MatrixFile *file, const char *path, GError **error) {
    file->table = table_open(path, error);
    if (!file->table || !find_values(file, table_next(file->table, error), error))
        return false;
    return file->at_values || FAIL(error, ERROR_INVALID, "%s: holds no matrix of numbers", path);
}

MatrixFile *matrix_file_open(const char *path, GError **error) {
    g_autoptr(MatrixFile) file = g_new0(MatrixFile, 1);
    if (suffix_is(path, ".npy"))
        file->npy = npy_open(path, error);
    else if (is_image(path))
        file->images = image_file_open(path, error);
    else if (!open_text(file, path, error))
        return nullptr;
    return file->npy || file->images || file->table ? g_steal_pointer(&file) : nullptr;
}

void matrix_file_close(MatrixFile *file) {
    g_clear_pointer(&file->images, image_file_close);
    g_clear_pointer(&file->npy, npy_close);
    table_free(file->table);
    g_free(file);
}

bool matrix_file_has_next(const MatrixFile *file) {
    return file->images ? image_file_has_next(file->images)
           : file->npy  ? file->page < npy_page_count(file->npy)
                        : file->at_values;
}

Image *matrix_file_next(MatrixFile *file, GError **error) {
    return file->images ? image_file_next(file->images, error)
           : file->npy  ? npy_page(file->npy, file->page++)
                        : read_text(file, error);
}
