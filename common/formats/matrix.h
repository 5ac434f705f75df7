/* The matrices in a file, one after another: delimited text, .npy, or an image's pages. */
#pragma once

#include "common/formats/image.h"

/* Whether the name ends in .csv, .tsv, .txt, .npy, .tif, .tiff or .png, in either case. */
bool matrix_has_suffix(const char *path);

typedef struct MatrixFile MatrixFile;

MatrixFile *matrix_file_open(const char *path, GError **error);
void matrix_file_close(MatrixFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MatrixFile, matrix_file_close)

bool matrix_file_has_next(const MatrixFile *file);

/* In text, titles and row labels are skipped, and a title or a label "Frame ..." starts the next matrix. An
 * empty cell is NaN. */
Image *matrix_file_next(MatrixFile *file, GError **error);
