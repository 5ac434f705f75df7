/* The one refusal of a format's version, so that all read alike. */
#pragma once

#include "common/base/error.h"

#include <stdint.h>

/* `what` is for the message: a path, or words such as "the model". Check this before anything else is read
 * or changed, since a later format may mean other things. */
[[nodiscard]] bool version_check(const char *what, int64_t found, int64_t known, GError **error);
