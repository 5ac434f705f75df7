/* NumPy's .npy files, for a matrix or a stack of them. */
#pragma once

#include "common/formats/image.h"

typedef struct Npy Npy;

/* Takes integers and floats of either byte order, in C or Fortran order. */
Npy *npy_open(const char *path, GError **error);
void npy_close(Npy *npy);

size_t npy_page_count(const Npy *npy);
Image *npy_page(const Npy *npy, size_t page);

[[nodiscard]] bool npy_write(const char *path, const float *values, size_t pages, size_t rows, size_t columns,
                             GError **error);
