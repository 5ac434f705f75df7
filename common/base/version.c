#include "common/base/version.h"

#include <inttypes.h>

bool version_check(const char *what, int64_t found, int64_t known, GError **error) {
    if (found < 1)
        return FAIL(error, ERROR_INVALID, "%s is damaged: it names no format version", what);
    return found <= known ||
           FAIL(error, ERROR_INVALID,
                "%s has format version %" PRId64 ", and this release reads %" PRId64 "; upgrade", what, found,
                known);
}
