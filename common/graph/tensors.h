/* Named float tensors: a model's weights, or its test vectors. */
#pragma once

#include "common/base/error.h"

enum { MAX_RANK = 4 };

typedef struct {
    size_t rank;
    size_t sizes[MAX_RANK];
} Shape;

#define SHAPE(...) ((Shape){sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t), {__VA_ARGS__}})

size_t shape_count(Shape shape);

/* The size of the last axis. */
size_t shape_width(Shape shape);

bool shape_equal(Shape left, Shape right);

/* As in "[256, 18]". */
char *shape_text(Shape shape);

typedef struct {
    char *name;
    Shape shape;
    float *data; /* row-major */
} Tensor;

typedef struct Tensors Tensors;

Tensors *tensors_new(void);
Tensors *tensors_copy(const Tensors *tensors);
void tensors_free(Tensors *tensors);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tensors, tensors_free)

/* Adds a tensor of zeros under a name that is not yet taken. */
Tensor *tensors_add(Tensors *tensors, const char *name, Shape shape);

size_t tensors_count(const Tensors *tensors);
Tensor *tensors_at(const Tensors *tensors, size_t index);

/* NULL if there is none. */
Tensor *tensors_find(const Tensors *tensors, const char *name);

/* Fails with the name of the first tensor that holds a NaN or an infinity. */
[[nodiscard]] bool tensors_check_finite(const Tensors *tensors, GError **error);
