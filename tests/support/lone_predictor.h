/* For tests of an agent's plant interfaces: a model, and an agent that runs it with no server. */
#pragma once

#include "tests/support/fleet.h"

/* One frame's features, and how many frames fill the model's window. */
#define SOME_FRAME "300,40,300,0,0,0,0,0,500,1600,130000,21,0.8,280,1150,69000,19,0.6"
enum { WINDOW_FRAMES = 20 };

/* Untrained, so that it sees trouble everywhere with a threshold of 0.01. Its input is stale after 1 s. */
const char *patient_model(void);

/* Starts a predictor with that model and these arguments, which ends with cells_down(). */
#define started_predictor(...) predictor_with((const char *[]){__VA_ARGS__, nullptr})
Process *predictor_with(const char *const *arguments);

/* Those of its verdicts that the list names, as in "3-8". */
const char *columns(const char *csv, const char *list);
