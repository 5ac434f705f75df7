/* For tests of an agent's plant interfaces: free ports, a model, and an agent that runs it. */
#pragma once

#include "tests/support/fleet.h"

/* One frame's features, and how many frames fill the model's window. */
#define SOME_FRAME "300,40,300,0,0,0,0,0,500,1600,130000,21,0.8,280,1150,69000,19,0.6"
enum { WINDOW_FRAMES = 20 };

/* On loopback, as text. */
const char *free_port(void);

/* Untrained, so that it sees trouble everywhere with a threshold of 0.01. Its input is stale after 1 s. */
const char *patient_model(void);

/* Starts a predictor with that model and these arguments, which ends with cells_down(). */
#define started_predictor(...) predictor_with((const char *[]){__VA_ARGS__, NULL})
Process *predictor_with(const char *const *arguments);

/* Tries again until the condition holds. */
#define await_that(condition)                                                                                \
    for (int64_t end_us_ = g_get_monotonic_time() + 60 * G_TIME_SPAN_SECOND; !(condition); g_usleep(20000))  \
        if (g_get_monotonic_time() > end_us_)                                                                \
    fail_msg("gave up waiting until %s", #condition)
