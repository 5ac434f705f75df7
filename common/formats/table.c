#include "common/formats/table.h"

#include "common/base/files.h"
#include "common/formats/number.h"

#include <csv.h>
#include <math.h>

constexpr size_t MOST_FILE_BYTES = (size_t)4 << 30;
enum { SAMPLE_LINES = 200, SAMPLE_TAIL = 20, MOST_QUOTED_CHARACTERS = 40 };

struct Table {
    char *name;
    GBytes *content;
    const char *next; /* what is left of a file */
    const char *end;
    size_t line;
    char separator;
    char decimal_mark; /* 0 until a cell shows it */
    bool mark_is_certain;
    size_t first_marked_line;
    struct csv_parser parser;
    bool row_ended;
    bool overflowed;
    size_t count;
    size_t width;
    size_t used;
    const char *cells[TABLE_MOST_COLUMNS];
    char text[TABLE_MOST_ROW_BYTES];
};

/* With its line ending. */
static size_t line_length(const char *line, const char *end) {
    const char *c = line;
    while (c < end && *c != '\n' && *c != '\r')
        c++;
    c += end - c >= 2 && c[0] == '\r' && c[1] == '\n';
    return MIN(c + 1, end) - line;
}

/* The space tells it from a spreadsheet's #N/A, or a weld called #12. */
static bool is_comment(const char *line, const char *end) {
    return end - line >= 2 && line[0] == '#' && g_ascii_isspace(line[1]);
}

static bool holds_unquoted(const char *line, size_t length, char wanted) {
    bool quoted = false;
    for (size_t i = 0; i < length; i++) {
        quoted ^= line[i] == '"';
        if (!quoted && line[i] == wanted)
            return true;
    }
    return false;
}

/* Commas come last, since they may be decimal marks. Early lines may be titles, so later ones decide. */
static char find_separator(const char *text, const char *end) {
    const char *sample[SAMPLE_TAIL];
    size_t count = 0;
    for (const char *line = text; line < end && count < SAMPLE_LINES; line += line_length(line, end))
        if (!strchr("\r\n", *line) && !is_comment(line, end))
            sample[count++ % SAMPLE_TAIL] = line;
    count = MIN(count, SAMPLE_TAIL);
    for (const char *separator = ";\t|,"; *separator; separator++) {
        size_t holding = 0;
        for (size_t i = 0; i < count; i++)
            holding += holds_unquoted(sample[i], line_length(sample[i], end), *separator);
        if (2 * holding > count)
            return *separator;
    }
    return ' ';
}

static int is_never_space([[maybe_unused]] unsigned char c) {
    return 0;
}

static void set_separator(Table *table, char separator) {
    table->separator = separator;
    csv_set_delim(&table->parser, separator);
    csv_set_space_func(&table->parser, separator == ' ' || separator == '\t' ? is_never_space : nullptr);
}

static const char *skip_byte_order_mark(const char *text, size_t length) {
    return length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? text + 3 : text;
}

Table *table_new_live(const char *name) {
    Table *table = g_new0(Table, 1);
    table->name = g_strdup(name);
    csv_init(&table->parser, CSV_REPALL_NL);
    return table;
}

Table *table_open(const char *path, GError **error) {
    g_autoptr(GBytes) content = file_read(path, MOST_FILE_BYTES, error);
    if (!content)
        return nullptr;
    size_t size = 0;
    const char *text = g_bytes_get_data(content, &size);
    if (size > 0 && !g_utf8_validate_len(text, size, nullptr))
        return FAIL_NULL(error, ERROR_INVALID, "%s: not UTF-8 text; save it as CSV (UTF-8)", path);
    Table *table = table_new_live(path);
    table->content = g_steal_pointer(&content);
    table->next = skip_byte_order_mark(text, size);
    table->end = text + size;
    set_separator(table, find_separator(table->next, table->end));
    return table;
}

Table *table_look_ahead(const Table *table) {
    if (!table->content)
        return nullptr;
    Table *ahead = table_new_live(table->name);
    ahead->next = table->next;
    ahead->end = table->end;
    ahead->line = table->line;
    set_separator(ahead, table->separator);
    return ahead;
}

void table_free(Table *table) {
    if (!table)
        return;
    csv_free(&table->parser);
    g_bytes_unref(table->content);
    g_free(table->name);
    g_free(table);
}

static void on_cell(void *data, size_t length, void *context) {
    Table *table = context;
    if (length == 0 && table->separator == ' ')
        return;
    if (table->count == TABLE_MOST_COLUMNS || length >= TABLE_MOST_ROW_BYTES - table->used) {
        table->overflowed |= length > 0;
        return;
    }
    char *cell = table->text + table->used;
    if (length > 0)
        memcpy(cell, data, length);
    table->used += length + 1;
    while (length > 0 && g_ascii_isspace(cell[length - 1]))
        length--;
    cell[length] = '\0';
    while (g_ascii_isspace(*cell))
        cell++;
    cell +=
        cell[0] == '\'' && cell[1] && strchr("=+-@", cell[1]); /* as text_append_cell() guards a formula */
    table->cells[table->count++] = cell;
    if (*cell)
        table->width = table->count;
}

static void on_row_end([[maybe_unused]] int terminator, void *context) {
    ((Table *)context)->row_ended = true;
}

static void start_row(Table *table) {
    table->count = table->width = table->used = 0;
    table->row_ended = table->overflowed = false;
}

static void feed_line(Table *table, const char *line, size_t length) {
    table->line++;
    table->overflowed |= length > TABLE_MOST_ROW_BYTES;
    if (!table->overflowed)
        csv_parse(&table->parser, line, length, on_cell, on_row_end, table);
}

static TableResult finish_row(Table *table, GError **error) {
    csv_fini(&table->parser, on_cell, on_row_end, table);
    if (!table->overflowed)
        return table->width > 0 ? TABLE_ROW : TABLE_NO_ROW;
    table_fail(table, error, "a row may have %d columns and %d bytes; is a quote left open?",
               TABLE_MOST_COLUMNS, TABLE_MOST_ROW_BYTES);
    return TABLE_FAILED;
}

/* Semicolons go with decimal commas, and other separators with points. The other mark must prove itself. */
static bool check_decimal_mark(const Table *table, GError **error) {
    const char mark = table->decimal_mark;
    if (!mark || table->mark_is_certain || (mark == ',') == (table->separator == ';'))
        return true;
    return FAIL(error, ERROR_INVALID,
                "%s line %zu: no cell tells whether 2%c000 is two or two thousand; save it with %s, and no "
                "thousands separators",
                table->name, table->first_marked_line, mark,
                mark == ',' ? "decimal points" : "decimal commas");
}

TableResult table_next(Table *table, GError **error) {
    TableResult result = TABLE_NO_ROW;
    while (result == TABLE_NO_ROW && table->next < table->end) {
        bool comment = is_comment(table->next, table->end);
        start_row(table);
        /* A quoted cell may hold line breaks. */
        do {
            size_t length = line_length(table->next, table->end);
            feed_line(table, table->next, comment ? 0 : length);
            table->next += length;
        } while (!comment && !table->row_ended && !table->overflowed && table->next < table->end);
        /* libcsv would take the rest of the file as the text of an open quote. */
        if (!table->row_ended)
            csv_parse(&table->parser, "\n", 1, on_cell, on_row_end, table);
        table->overflowed |= !table->row_ended;
        result = finish_row(table, error);
    }
    return result != TABLE_NO_ROW || check_decimal_mark(table, error) ? result : TABLE_FAILED;
}

TableResult table_take_line(Table *table, const char *line, size_t length, GError **error) {
    const char *end = line + length;
    line = skip_byte_order_mark(line, length);
    set_separator(table, find_separator(line, end));
    start_row(table);
    feed_line(table, line, is_comment(line, end) ? 0 : end - line);
    return finish_row(table, error);
}

size_t table_width(const Table *table) {
    return table->width;
}

size_t table_cell_count(const Table *table) {
    return table->count;
}

const char *table_text(const Table *table, size_t column) {
    return column < table->count ? table->cells[column] : "";
}

bool table_is_number(const Table *table, size_t column) {
    double value = 0;
    char mark = 0;
    return number_parse(table_text(table, column), &value, &mark);
}

bool table_number(Table *table, size_t column, double *value, GError **error) {
    const char *text = table_text(table, column);
    char mark = 0;
    *value = NAN;
    if (*text && !number_parse(text, value, &mark))
        return table_fail_cell(table, column, "a number", error);
    if (mark && table->decimal_mark && mark != table->decimal_mark)
        return table_fail_cell(table, column,
                               mark == ','
                                   ? "a decimal point as in earlier cells; remove thousands separators"
                                   : "a decimal comma as in earlier cells; remove thousands separators",
                               error);
    if (mark && !table->mark_is_certain) {
        table->first_marked_line = table->decimal_mark ? table->first_marked_line : table->line;
        table->decimal_mark = mark;
        table->mark_is_certain = !number_may_group_thousands(text);
    }
    return true;
}

bool table_fail(const Table *table, GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return FAIL(error, ERROR_INVALID, "%s line %zu: %s", table->name, table->line, cause);
}

bool table_fail_cell(const Table *table, size_t column, const char *expected, GError **error) {
    g_autofree char *text = g_utf8_make_valid(table_text(table, column), -1);
    g_autofree char *start = g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), MOST_QUOTED_CHARACTERS));
    for (char *c = start; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = '?';
    return table_fail(table, error, "column %zu is \"%s\", expected %s", column + 1, start, expected);
}
