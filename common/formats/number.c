#include "common/formats/number.h"

#include <float.h>
#include <glib.h>
#include <stdint.h>

enum { MOST_NUMBER_BYTES = 64 };

/* What strtod() gives, several times sooner. Up to 15 digits and their power of ten are exact, so the
 * quotient is rounded once. */
static bool parse_plain(const char *text, double *value, char *mark) {
    const bool negative = *text == '-';
    uint64_t digits = 0, scale = 1;
    size_t count = 0;
    *mark = 0;
    for (text += negative; *text; text++) {
        if (!*mark && (*text == '.' || *text == ',')) {
            *mark = *text;
            continue;
        }
        if (*text < '0' || *text > '9' || ++count > DBL_DIG)
            return false;
        digits = 10 * digits + (*text - '0');
        scale *= *mark ? 10 : 1;
    }
    *value = (negative ? -1.0 : 1.0) * (double)digits / (double)scale;
    return count > 0;
}

bool number_parse(const char *text, double *value, char *mark) {
    if (parse_plain(text, value, mark))
        return true;
    char plain[MOST_NUMBER_BYTES];
    const char *point = strrchr(text, '.');
    const char *comma = strrchr(text, ',');
    const char *later = comma && (!point || comma > point) ? comma : point;
    *mark = *(later ? later : "");
    if (comma && strlen(text) < sizeof plain) {
        size_t length = 0;
        for (const char *c = text; *c; c++) {
            bool groups = (*c == '.' || *c == ',') && *c != *mark;
            if (groups && strspn(c + 1, "0123456789") != 3)
                return false;
            if (!groups)
                plain[length++] = (char)(*c == ',' ? '.' : *c);
        }
        plain[length] = '\0';
        text = plain;
    }
    char *end = nullptr;
    *value = g_ascii_strtod(text, &end);
    return end > text && !*end;
}

bool number_may_group_thousands(const char *number) {
    static const char digits[] = "0123456789";
    number += *number == '-' || *number == '+';
    const size_t leading = strspn(number, digits);
    return *number != '0' && leading >= 1 && leading <= 3 && strspn(number + leading + 1, digits) == 3 &&
           !number[leading + 4];
}
