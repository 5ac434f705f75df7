/* The API's replies, for people. */
#pragma once

#include "common/base/json.h"

/* `columns` are keys, separated by spaces. */
void print_table(const json_t *rows, const char *columns);

void print_tree(const json_t *object);
