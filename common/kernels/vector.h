/* The vector type of the instruction set being compiled for, and arithmetic on it. Only for kernel_set.c. */
#pragma once

#include <stdint.h>
#include <string.h>

/* A tile of a product is TILE_ROWS by TILE_PANELS, sized to fill the registers. A lone row takes
 * ROW_PANELS at once, so that enough sums are in flight to hide the latency of each. */
#if defined(__AVX512F__)
enum { LANES = 16, TILE_ROWS = 6, TILE_PANELS = 4, ROW_PANELS = 8 };
#elif defined(__AVX2__)
enum { LANES = 8, TILE_ROWS = 6, TILE_PANELS = 1, ROW_PANELS = 4 };
#elif defined(KERNEL_NEON)
enum { LANES = 4, TILE_ROWS = 5, TILE_PANELS = 1, ROW_PANELS = 4 };
#else
enum { LANES = 4, TILE_ROWS = 2, TILE_PANELS = 1, ROW_PANELS = 2 };
#endif

typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t Bits __attribute__((vector_size(LANES * sizeof(float))));

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

typedef Vector Unaligned __attribute__((aligned(sizeof(float))));

/* The first `count` lanes. With a constant count of LANES, each is one instruction. */
INLINE Vector load(const float *from, size_t count) {
    if (count == LANES)
        return *(const Unaligned *)from;
    Vector vector = {0};
    memcpy(&vector, from, count * sizeof(float));
    return vector;
}

INLINE void store(float *to, Vector vector, size_t count) {
    if (count == LANES)
        *(Unaligned *)to = vector;
    else
        memcpy(to, &vector, count * sizeof(float));
}

INLINE Vector choose(Bits mask, Vector yes, Vector no) {
    return (Vector)((mask & (Bits)yes) | (~mask & (Bits)no));
}

/* 2^x, within 2e-7 of its size. NaN stays NaN. x is held to ±30, beyond which a sigmoid is 0 or 1 to
 * float precision, so that a product of three results cannot overflow. */
INLINE Vector exp2_of(Vector x) {
    const Vector limit = (Vector){0} + 30.0f;
    const float rounder = 0x1.8p23f; /* adding it leaves the nearest integer in the low bits */
    Bits sign = (Bits)x & INT32_MIN;
    x = choose((Vector)((Bits)x ^ sign) > limit, (Vector)((Bits)limit | sign), x);
    Vector rounded = x + rounder;
    Vector rest = x - (rounded - rounder);
    Vector power = (Vector)(((Bits)rounded + 127) << 23);
    /* Least-squares fit of 2^rest on [-0.5, 0.5]. */
    Vector series = rest * 1.3266970e-3f + 9.6754597e-3f;
    series = series * rest + 5.5507426e-2f;
    series = series * rest + 2.4022122e-1f;
    series = series * rest + 6.9314695e-1f;
    series = series * rest + 1.0000001f;
    return series * power;
}

#define LOG2_E 1.44269504f

INLINE Vector exp_of(Vector x) {
    return exp2_of(x * LOG2_E);
}

INLINE Vector sigmoid(Vector x) {
    return 1.0f / (exp2_of(x * -LOG2_E) + 1.0f);
}

INLINE Vector tanh_of(Vector x) {
    return 2.0f / (exp2_of(x * (-2 * LOG2_E)) + 1.0f) - 1.0f;
}

INLINE Vector relu(Vector x) {
    return (Vector)((Bits)x & ~(x < 0.0f));
}

INLINE Vector silu(Vector x) {
    return x * sigmoid(x);
}
