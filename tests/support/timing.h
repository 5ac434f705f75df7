/* For benchmarks that time short things many times. */
#pragma once

#include <glib.h>

/* Keeps this process, and the peers that it starts, on the core that it is on. */
void stay_on_this_core(void);

/* Of an array of float, which it sorts. */
double median(GArray *numbers);

double now_us(void);
