/* Welds in files. */
#pragma once

#include "common/tasks/melt_pool/row_reader.h"
#include "common/tasks/task.h"

/* The given files, with each folder replaced by the tables in it and below it (.csv, .tsv and .txt). A
 * folder of frames stays whole, if it has a frames.csv or no table was found at all. */
GPtrArray *recording_find(char *const *paths, GError **error);

/* Whether one of those is frames, for reel.h. */
bool recording_is_reel(const char *path);

/* What a file's weld is called if no column names it: the file's name without its ending. */
char *recording_name(const char *path);

/* The welds of files and folders. A file is one weld, unless it has a weld column. Without times, frames
 * follow each other at the schema's rate from zero. Images are measured by the config's segmenter. */
GPtrArray *recording_read(char *const *paths, const Config *config, RowNeeds needs, GError **error);

/* A weld as CSV with a header, which recording_read() reads back. */
void recording_append_header(GString *text, const Schema *schema);
void recording_append_frame(GString *text, const Schema *schema, const Weld *weld, size_t index);
[[nodiscard]] bool recording_write(const char *path, const Schema *schema, const Weld *weld, GError **error);

/* A numbered file for each weld. */
[[nodiscard]] bool recording_write_all(const char *folder, const Schema *schema, const GPtrArray *welds,
                                       GError **error);
