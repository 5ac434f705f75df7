/* Whole files and private folders. */
#pragma once

#include "common/base/error.h"

enum { FILE_PRIVATE = 0600, FILE_SHARED = 0666 };

/* Refuses a file larger than the limit before reading it. A NUL follows the bytes. */
GBytes *file_read(const char *path, size_t limit_bytes, GError **error);

/* The same for text, without its byte-order mark. A NUL in it is an error. */
char *file_read_long_text(const char *path, size_t limit_bytes, GError **error);

/* For a key, a certificate or other short text. */
char *file_read_text(const char *path, GError **error);

/* Durable on return. After a crash the path holds the old content or the new, whole. */
[[nodiscard]] bool file_write(const char *path, GBytes *content, int mode, GError **error);
[[nodiscard]] bool file_write_text(const char *path, const char *text, int mode, GError **error);

/* Finds out before long work whether its result can be written. */
[[nodiscard]] bool file_check_writable(const char *path, GError **error);

/* Makes the folder and its parents where missing, for this user alone. */
[[nodiscard]] bool folder_make(const char *path, GError **error);

/* Makes the folder and keeps other processes from locking it. Returns the descriptor that holds the
 * lock, or -1. With `wait`, waits for the holder instead of failing. */
int folder_lock(const char *path, bool wait, GError **error);

/* The paths in a folder, by order_names(), without hidden ones. */
GPtrArray *folder_list(const char *path, GError **error);

/* Removes a folder with all that it holds, as far as it can. Never follows links. */
void folder_remove(const char *path);
