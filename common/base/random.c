#include "common/base/random.h"

#include <glib.h>
#include <math.h>

Random random_seeded(uint64_t seed) {
    /* Mixed once, so that neighbouring seeds do not give shifted copies of one sequence. */
    Random mixer = {seed};
    return (Random){random_bits(&mixer)};
}

/* SplitMix64. */
uint64_t random_bits(Random *random) {
    random->state += 0x9e3779b97f4a7c15U;
    uint64_t bits = random->state;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

size_t random_below(Random *random, size_t limit) {
    return random_bits(random) % limit;
}

double random_between(Random *random, double low, double high) {
    return low + (high - low) * (double)(random_bits(random) >> 11) * 0x1p-53;
}

bool random_chance(Random *random, double probability) {
    return random_between(random, 0, 1) < probability;
}

double random_normal(Random *random) {
    double radius = sqrt(-2 * log(1 - random_between(random, 0, 1)));
    return radius * cos(random_between(random, 0, 2 * G_PI));
}
