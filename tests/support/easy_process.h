/* A process that is quick and certain to learn, for tests of the loop rather than of the model. Under
 * condition N, trouble shows in one feature alone, which a model that has not met N ignores. */
#pragma once

#include "tests/support/fleet.h"

enum { EASY_CONDITIONS = 36, EASY_WELDS = 6 };

/* Runs stable, nonstationary, collapsed, in `stretch` times 1.5 s. */
Weld *easy_weld(const char *name, size_t condition, size_t stretch, Random *random);

/* EASY_WELDS of the shortest. */
GPtrArray *easy_welds(size_t condition, uint64_t seed);

/* Trained on condition 0. */
const Model *easy_model(void);

/* Publishes that model to the group. Returns its training welds' folder. */
const char *easy_publish(const char *group);

/* Returns the agent's score, once the trainer has dealt with the welds. */
Score easy_play(Cell *cell, size_t condition, uint64_t seed);
