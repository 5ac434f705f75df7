/* Frames in files: the images of a folder, or the pages of one file. */
#pragma once

#include "common/formats/image.h"

/* A folder's images, with the numbers in their names in order: 2.png comes before 10.png. */
GPtrArray *footage_list(const char *folder, GError **error);

/* Whether the path is an image, or a folder that holds one. */
bool footage_is_at(const char *path);

typedef struct Footage Footage;

Footage *footage_open(const char *path, GError **error);
void footage_close(Footage *footage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Footage, footage_close)

bool footage_has_next(const Footage *footage);

/* After a failure, it goes on with the frame after. */
Image *footage_next(Footage *footage, GError **error);

/* The file of the latest frame. */
const char *footage_file(const Footage *footage);
