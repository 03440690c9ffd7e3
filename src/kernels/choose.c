#include "kernels/kernels.h"

#include <stdlib.h>
#include <string.h>

#include "base/machine.h"

#ifdef __x86_64__
#define ON_X86(set) (set)
#else
#define ON_X86(set) NULL
#endif

#ifdef __aarch64__
#define ON_ARM(set) (set)
#else
#define ON_ARM(set) NULL
#endif

#ifdef VIT22_SIMDE
#define AVX512_NEEDS CPU_AVX2_FMA
#else
#define AVX512_NEEDS CPU_AVX512F
#endif

/* Best first. */
static const struct {
    const char *name;
    const kernel_set *set; /* NULL where it is not built */
    cpu_feature needs;
} candidates[] = {
    {"avx512", ON_X86(&kernels_avx512), AVX512_NEEDS},
    {"avx2", ON_X86(&kernels_avx2), CPU_AVX2_FMA},
    {"neon", ON_ARM(&kernels_neon), CPU_NEON},
    {"scalar", &kernels_scalar, CPU_BASELINE},
};

const kernel_set *kernels_choose(const char *name, vit22_error *err)
{
    const char *source = name ? "the kernel set" : "VIT22_ISA";
    if (!name)
        name = getenv("VIT22_ISA");
    bool forced = name && *name;

    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (forced && strcmp(name, candidates[i].name) != 0)
            continue;
        if (candidates[i].set && machine_has(candidates[i].needs))
            return candidates[i].set;
        if (forced) {
            error_set(err, VIT22_ERROR_UNSUPPORTED, "%s is %s, which this CPU cannot run", source, name);
            return NULL;
        }
    }
    error_set(err, VIT22_ERROR_USAGE, "%s must be scalar, avx2, avx512 or neon, not '%s'", source, name ? name : "");
    return NULL;
}
