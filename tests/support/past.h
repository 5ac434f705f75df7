/* A plant's history, made in SQL from one weld that went the whole way. */
#pragma once

#include "tests/support/fleet.h"

/* Publishes easy_model(), imports its welds, and has one real cell weld. Rounds wait to be asked for. */
Cell *past_begin(void);

/* Copies that cell's agents until there are so many cells. They seem to be online. */
void past_add_cells(int64_t cells);

/* Copies its first weld until there are so many, over all cells and the last ten days. Each has its runs and
 * an entry in the audit log, and every thousandth a job. The oldest thousand are of another model and
 * condition. With `records`, they get their raw records too. */
void past_add_welds(int64_t welds, bool records);

/* The median of five, in milliseconds. */
double time_get(const char *path);
