/* Seeded random numbers that are the same on every machine. Not for secrets: see crypto/digest.h. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

Random random_seeded(uint64_t seed);
uint64_t random_bits(Random *random);

/* In [0, limit). The limit is at least 1. */
size_t random_below(Random *random, size_t limit);

/* In [low, high). */
double random_between(Random *random, double low, double high);

bool random_chance(Random *random, double probability);

/* Mean 0, deviation 1. */
double random_normal(Random *random);
