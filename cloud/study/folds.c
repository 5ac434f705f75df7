#include "cloud/study/folds.h"

#include "common/tasks/melt_pool/weld.h"

static int by_condition(const void *left, const void *right) {
    return strcmp((*(const Weld *const *)left)->condition, (*(const Weld *const *)right)->condition);
}

Fold fold_new(const GPtrArray *welds, size_t index, size_t fold_count) {
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, (GPtrArray *)welds, nullptr, nullptr);
    g_ptr_array_sort(sorted, by_condition);
    Fold fold = {g_ptr_array_new(), g_ptr_array_new()};
    for (size_t i = 0; i < sorted->len; i++)
        g_ptr_array_add(i % fold_count == index ? fold.held_out : fold.training, sorted->pdata[i]);
    return fold;
}

void fold_clear(Fold *fold) {
    g_ptr_array_unref(fold->training);
    g_ptr_array_unref(fold->held_out);
}
