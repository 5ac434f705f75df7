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
typedef uint32_t Unsigned __attribute__((vector_size(LANES * sizeof(float))));

#define INLINE static inline __attribute__((always_inline))
#if defined(__clang__)
/* Given a count, Clang unrolls before the bound is known. */
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

typedef Vector Unaligned __attribute__((aligned(sizeof(float))));

/* The first `count` lanes, of fewer than all. */
#if defined(__AVX512F__)
#include <immintrin.h>

INLINE Vector load_part(const float *from, size_t count) {
    return _mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), from);
}

INLINE void store_part(float *to, Vector vector, size_t count) {
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << count) - 1), vector);
}
#else
INLINE Vector load_part(const float *from, size_t count) {
    Vector vector = {};
    memcpy(&vector, from, count * sizeof(float));
    return vector;
}

INLINE void store_part(float *to, Vector vector, size_t count) {
    memcpy(to, &vector, count * sizeof(float));
}
#endif

/* With a constant count of LANES, each is one instruction. */
INLINE Vector load(const float *from, size_t count) {
    return count == LANES ? *(const Unaligned *)from : load_part(from, count);
}

INLINE void store(float *to, Vector vector, size_t count) {
    if (count == LANES)
        *(Unaligned *)to = vector;
    else
        store_part(to, vector, count);
}

typedef struct {
    Vector over;
    Vector under;
} Fraction;

/* e^(rate * x) within 5e-7 of its size, as a fraction, since every caller divides anyway. It stays near
 * 2^±30 beyond that, where a sigmoid is 0 or 1 to float precision. NaN stays NaN. */
INLINE Fraction exp_fraction(Vector x, float rate) {
    const float log2_e = 1.44269504f;
    const float rounder = 0x1.8p23f + 127; /* adding it leaves a float's exponent in the low bits */
    const int32_t rounder_bits = 0x4B400000 + 127;
    Vector rounded = x * (rate * log2_e) + rounder;
    Vector rest = x * (rate * log2_e) - (rounded - rounder);
    Bits exponent = (Bits)rounded;
    UNROLLED for (size_t lane = 0; lane < LANES; lane++) {
        int32_t held = exponent[lane] < rounder_bits - 30 ? rounder_bits - 30 : exponent[lane];
        exponent[lane] = held > rounder_bits + 30 ? rounder_bits + 30 : held;
    }
    /* The minimax fit of 2^rest on [-0.5, 0.5] by (even + rest) / (even - rest). */
    Vector even = rest * rest * 0.11523606f + 2.8854082f;
    return (Fraction){(even + rest) * (Vector)((Unsigned)exponent << 23), even - rest};
}

INLINE Vector exp_of(Vector x) {
    Fraction e = exp_fraction(x, 1);
    return e.over / e.under;
}

INLINE Vector sigmoid(Vector x) {
    Fraction e = exp_fraction(x, -1);
    return e.under / (e.under + e.over);
}

INLINE Vector tanh_of(Vector x) {
    Fraction e = exp_fraction(x, -2);
    return (e.under - e.over) / (e.under + e.over);
}

INLINE Vector relu(Vector x) {
    return (Vector)((Bits)x & ~(x < 0.0f));
}

INLINE Vector silu(Vector x) {
    return x * sigmoid(x);
}
