#include "common/base/order.h"

#include <glib.h>

int order_floats(const void *left, const void *right) {
    return order_of(*(const float *)left, *(const float *)right);
}

int order_doubles(const void *left, const void *right) {
    return order_of(*(const double *)left, *(const double *)right);
}

int order_names(const char *left, const char *right) {
    const char *a = left;
    const char *b = right;
    while (*a && *b) {
        char *after_a = (char *)a + 1;
        char *after_b = (char *)b + 1;
        bool numbers = g_ascii_isdigit(*a) && g_ascii_isdigit(*b);
        guint64 x = numbers ? g_ascii_strtoull(a, &after_a, 10) : (guchar)*a;
        guint64 y = numbers ? g_ascii_strtoull(b, &after_b, 10) : (guchar)*b;
        if (x != y)
            return x < y ? -1 : 1;
        a = after_a;
        b = after_b;
    }
    return *a || *b ? strcmp(a, b) : strcmp(left, right);
}
