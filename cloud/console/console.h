/* The web console: the files of page/, built into the server. They reach it only through the public API. */
#pragma once

#include <glib.h>

/* What the browser may do on these pages. With trusted types required and none made, no text can become
 * markup. */
#define CONSOLE_POLICY                                                                                       \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "          \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

/* The file at this path of the server, with its media type; or NULL. */
GBytes *console_file(const char *path, const char **type);
