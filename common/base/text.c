#include "common/base/text.h"

#include <math.h>
#include <stdint.h>

bool text_is_name(const char *text) {
    for (const char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c))
            return false;
    return strlen(text) < NAME_SIZE && g_utf8_validate(text, -1, nullptr);
}

bool text_check_name(const char *what, const char *text, GError **error) {
    if (!text || !*text || !text_is_name(text))
        return FAIL(error, ERROR_INVALID, "%s must be 1 to %d bytes of UTF-8, without control characters",
                    what, NAME_SIZE - 1);
    return true;
}

static const char *skip_joiners(const char *text) {
    return text + strspn(text, " -_");
}

bool text_matches(const char *left, const char *right) {
    for (;; left++, right++) {
        left = skip_joiners(left);
        right = skip_joiners(right);
        if (g_ascii_tolower(*left) != g_ascii_tolower(*right))
            return false;
        if (!*left)
            return true;
    }
}

static bool starts_formula(const char *text) {
    const char first = text[strspn(text, " \t\r\n\"")];
    return first && strchr("=+-@", first);
}

/* A spreadsheet that expects semicolons or tabs overlooks our quotes, and starts a cell after each of those.
 */
void text_append_cell(GString *line, const char *text) {
    bool quoted = strpbrk(text, ",;\"\t\r\n") != nullptr;
    if (quoted)
        g_string_append_c(line, '"');
    for (const char *c = text; *c; c++) {
        if ((c == text || (quoted && strchr(";\t\r\n", c[-1]))) && starts_formula(c))
            g_string_append_c(line, '\'');
        if (*c == '"')
            g_string_append_c(line, '"');
        g_string_append_c(line, *c);
    }
    if (quoted)
        g_string_append_c(line, '"');
}

GBytes *text_decode_base64(const char *text) {
    size_t size = 0;
    guchar *data = g_base64_decode(text ? text : "", &size);
    return g_bytes_new_take(data, size);
}

/* What %.9g writes, several times sooner. In this range the product below is exact, and so is its rounding.
 */
static bool append_plain_float(GString *line, float value) {
    static const double tens[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
    const double size = fabsf(value);
    if (!(size >= 1e-4 && size < 1e9))
        return false;
    int decimals = 0;
    while (size * tens[decimals] < 1e8)
        decimals++;
    uint32_t digits = (uint32_t)lrint(size * tens[decimals]);
    for (; decimals > 0 && digits % 10 == 0; decimals--)
        digits /= 10;
    char text[24];
    char *start = text + sizeof text;
    for (int place = 0; digits > 0 || place <= decimals; place++, digits /= 10) {
        if (place == decimals && place > 0)
            *--start = '.';
        *--start = (char)('0' + digits % 10);
    }
    if (value < 0)
        *--start = '-';
    g_string_append_len(line, start, text + sizeof text - start);
    return true;
}

void text_append_floats(GString *line, const float *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        g_string_append_c(line, ',');
        if (values[i] == 0)
            g_string_append(line, signbit(values[i]) ? "-0" : "0");
        else if (!isnan(values[i]) && !append_plain_float(line, values[i]))
            g_string_append_printf(line, "%.9g", values[i]);
    }
}
