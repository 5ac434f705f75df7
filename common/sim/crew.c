#include "common/sim/crew.h"

#include "common/base/clock.h"

constexpr double PATIENCE_US = 10000.0;
constexpr int FIRST_STRETCH_US = 2000;
constexpr int STRETCH_ALONE_US = 400000;

Crew crew_new(int most_threads) {
    return (Crew){.most_threads = most_threads, .threads = 1};
}

int crew_start(Crew *crew) {
    crew->started_us = clock_steady_us();
    return crew->threads;
}

void crew_finish(Crew *crew, size_t work) {
    int64_t took_us = clock_steady_us() - crew->started_us;
    if (crew->threads == 1) {
        crew->alone_us += took_us;
        crew->alone_work += (double)work;
        if (crew->alone_us >= (crew->saved_us < 0 ? STRETCH_ALONE_US : FIRST_STRETCH_US)) {
            crew->threads = crew->most_threads;
            crew->saved_us = 0;
        }
        return;
    }
    double expected_us = (double)crew->alone_us / crew->alone_work * (double)work;
    crew->saved_us = fmin(crew->saved_us + expected_us - (double)took_us, PATIENCE_US);
    if (crew->saved_us < -PATIENCE_US)
        *crew = (Crew){.most_threads = crew->most_threads, .threads = 1, .saved_us = crew->saved_us};
}
