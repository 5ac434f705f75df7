/* Orders for qsort() and its like. */
#pragma once

static inline int order_of(double left, double right) {
    return (left > right) - (left < right);
}

int order_floats(const void *left, const void *right);
int order_doubles(const void *left, const void *right);

/* As people count: "wall-9" comes before "wall-10". Leading zeros only break ties, unlike in strverscmp(). */
int order_names(const char *left, const char *right);
