/* Rules for text that users give us and get back. */
#pragma once

#include "common/base/error.h"

/* Weld ids, conditions, cells and other names, with their NUL. */
enum { NAME_SIZE = 128 };

/* A name is UTF-8 without control characters, and fits NAME_SIZE. It may be empty. */
bool text_is_name(const char *text);

/* Fails unless the text is a name and not empty. `what` is for the message. */
[[nodiscard]] bool text_check_name(const char *what, const char *text, GError **error);

/* Equal but for letter case, and for spaces, hyphens and underscores. */
bool text_matches(const char *left, const char *right);

/* Appends one CSV cell. Text that a spreadsheet would run as a formula gets an apostrophe in front. */
void text_append_cell(GString *line, const char *text);

/* Appends each value as a cell that reads back exactly, with a comma in front. NaN is an empty cell. */
void text_append_floats(GString *line, const float *values, size_t count);

/* Skips what is not base64. */
GBytes *text_decode_base64(const char *text);
