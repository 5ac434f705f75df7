#include "common/kernels/kernels.h"

#include <glib.h>

extern const Kernels kernels_avx512, kernels_avx2, kernels_neon, kernels_baseline;

const Kernels *kernels_available(size_t index) {
    const Kernels *sets[3] = {};
    size_t count = 0;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f"))
        sets[count++] = &kernels_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        sets[count++] = &kernels_avx2;
#elif defined(__aarch64__)
    sets[count++] = &kernels_neon;
#endif
    sets[count++] = &kernels_baseline;
    return index < count ? sets[index] : nullptr;
}

const Kernels *kernels_chosen(void) {
    const char *wanted = g_getenv("WELDLOOP_KERNELS");
    for (size_t i = 0; kernels_available(i); i++)
        if (!wanted || g_str_equal(wanted, kernels_available(i)->name))
            return kernels_available(i);
    g_warning("WELDLOOP_KERNELS: this processor has no \"%s\"; using %s", wanted, kernels_available(0)->name);
    return kernels_available(0);
}
