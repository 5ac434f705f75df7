/* What a file's name says about its format. Letter case never counts. */
#pragma once

#include <stddef.h>

/* Whether the name ends in one of the suffixes, as in suffix_is(path, ".tif", ".tiff"). */
#define suffix_is(path, ...) suffix_is_among(path, (const char *const[]){__VA_ARGS__, nullptr})
bool suffix_is_among(const char *path, const char *const *suffixes);

/* .csv, .tsv or .txt. */
bool suffix_is_table(const char *path);

/* A file's name as UTF-8, without its folder and its suffix. A folder's name stays whole. */
char *name_without_suffix(const char *path);
