/* The product's one error domain. A message names the thing, the cause and the way out. */
#pragma once

#include <glib.h>

#define WELDLOOP_ERROR (weldloop_error_quark())
GQuark weldloop_error_quark(void);

typedef enum {
    ERROR_INVALID,     /* the input is wrong, and will be wrong again */
    ERROR_TOO_LARGE,   /* the input is past a stated limit */
    ERROR_DENIED,      /* no credential, or not one for this */
    ERROR_NOT_FOUND,   /* the thing asked for does not exist */
    ERROR_CONFLICT,    /* the request contradicts what is stored */
    ERROR_UNAVAILABLE, /* a disk, a database or a peer failed; a retry may succeed */
} ErrorCode;

/* For `return FAIL(...)` in functions that return bool, and FAIL_NULL in those that return a pointer. */
#define FAIL(error, code, ...) (g_set_error(error, WELDLOOP_ERROR, code, __VA_ARGS__), false)
#define FAIL_NULL(error, code, ...) (g_set_error(error, WELDLOOP_ERROR, code, __VA_ARGS__), nullptr)

/* The same, to pass on an error that a callee set, with context in front. */
#define FAIL_WITHIN(error, ...) (g_prefix_error(error, __VA_ARGS__), false)
#define FAIL_NULL_WITHIN(error, ...) (g_prefix_error(error, __VA_ARGS__), nullptr)

static inline bool error_is(const GError *error, ErrorCode code) {
    return g_error_matches(error, WELDLOOP_ERROR, (int)code);
}
