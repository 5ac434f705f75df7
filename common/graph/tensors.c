#include "common/graph/tensors.h"

#include <math.h>

struct Tensors {
    GPtrArray *in_order;
    GHashTable *by_name;
};

size_t shape_count(Shape shape) {
    size_t count = 1;
    for (size_t axis = 0; axis < shape.rank; axis++)
        count *= shape.sizes[axis];
    return count;
}

size_t shape_width(Shape shape) {
    return shape.rank ? shape.sizes[shape.rank - 1] : 1;
}

bool shape_equal(Shape left, Shape right) {
    return left.rank == right.rank && memcmp(left.sizes, right.sizes, left.rank * sizeof(size_t)) == 0;
}

char *shape_text(Shape shape) {
    GString *text = g_string_new("[");
    for (size_t axis = 0; axis < shape.rank; axis++)
        g_string_append_printf(text, "%s%zu", axis ? ", " : "", shape.sizes[axis]);
    return g_string_free(g_string_append_c(text, ']'), FALSE);
}

static void tensor_free(void *pointer) {
    Tensor *tensor = pointer;
    g_free(tensor->name);
    g_free(tensor->data);
    g_free(tensor);
}

Tensors *tensors_new(void) {
    Tensors *tensors = g_new(Tensors, 1);
    tensors->in_order = g_ptr_array_new_with_free_func(tensor_free);
    tensors->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return tensors;
}

Tensors *tensors_copy(const Tensors *tensors) {
    Tensors *copy = tensors_new();
    for (size_t i = 0; i < tensors_count(tensors); i++) {
        const Tensor *tensor = tensors_at(tensors, i);
        memcpy(tensors_add(copy, tensor->name, tensor->shape)->data, tensor->data,
               shape_count(tensor->shape) * sizeof(float));
    }
    return copy;
}

void tensors_free(Tensors *tensors) {
    if (!tensors)
        return;
    g_hash_table_unref(tensors->by_name);
    g_ptr_array_unref(tensors->in_order);
    g_free(tensors);
}

Tensor *tensors_add(Tensors *tensors, const char *name, Shape shape) {
    Tensor *tensor = g_new(Tensor, 1);
    *tensor = (Tensor){g_strdup(name), shape, g_new0(float, MAX(shape_count(shape), 1))};
    g_ptr_array_add(tensors->in_order, tensor);
    g_hash_table_insert(tensors->by_name, tensor->name, tensor);
    return tensor;
}

size_t tensors_count(const Tensors *tensors) {
    return tensors->in_order->len;
}

Tensor *tensors_at(const Tensors *tensors, size_t index) {
    return tensors->in_order->pdata[index];
}

Tensor *tensors_find(const Tensors *tensors, const char *name) {
    return g_hash_table_lookup(tensors->by_name, name);
}

bool tensors_check_finite(const Tensors *tensors, GError **error) {
    for (size_t i = 0; i < tensors_count(tensors); i++) {
        const Tensor *tensor = tensors_at(tensors, i);
        for (size_t at = 0, count = shape_count(tensor->shape); at < count; at++)
            if (!isfinite(tensor->data[at]))
                return FAIL(error, ERROR_INVALID, "%s holds a value that is not finite", tensor->name);
    }
    return true;
}
