/* Cross-validation by whole welds: neighbouring frames are so alike that any finer split would leak. */
#pragma once

#include <glib.h>

/* Both arrays borrow their welds. */
typedef struct {
    GPtrArray *training;
    GPtrArray *held_out;
} Fold;

/* The welds of each condition are dealt in turn, so that every fold has its share of them. */
Fold fold_new(const GPtrArray *welds, size_t index, size_t fold_count);
void fold_clear(Fold *fold);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fold, fold_clear)
