#include "kernels/kernels.h"

#include <stdlib.h>
#include <string.h>

#include "base/machine.h"

#ifdef __x86_64__
#define ON_X86(set) (set)
#else
#define ON_X86(set) NULL
#endif

#ifdef VIT22_AVX_VNNI
#define WITH_AVX_VNNI(set) (set)
#else
#define WITH_AVX_VNNI(set) NULL
#endif

#ifdef __aarch64__
#define ON_ARM(set) (set)
#else
#define ON_ARM(set) NULL
#endif

#ifdef VIT22_SIMDE
#define UNLESS_EMULATED(feature) CPU_AVX2_FMA
#else
#define UNLESS_EMULATED(feature) (feature)
#endif

/* Best first. */
static const struct {
    kernel_choice choice; /* its integers are NULL where it is not built */
    cpu_feature needs;
} candidates[] = {
    {{"avx512vnni", ON_X86(&kernels_avx512), ON_X86(&integers_avx512_vnni)}, UNLESS_EMULATED(CPU_AVX512_VNNI)},
    {{"avx512", ON_X86(&kernels_avx512), ON_X86(&integers_avx512)}, UNLESS_EMULATED(CPU_AVX512BW)},
    {{"avx2vnni", ON_X86(&kernels_avx2), WITH_AVX_VNNI(&integers_avx2_vnni)}, UNLESS_EMULATED(CPU_AVX_VNNI)},
    {{"avx2", ON_X86(&kernels_avx2), ON_X86(&integers_avx2)}, CPU_AVX2_FMA},
    {{"neondot", ON_ARM(&kernels_neon), ON_ARM(&integers_neon_dot)}, CPU_NEON_DOT},
    {{"neon", ON_ARM(&kernels_neon), ON_ARM(&integers_neon)}, CPU_NEON},
    {{"scalar", &kernels_scalar, &integers_scalar}, CPU_BASELINE},
};

const kernel_choice *kernels_choose(const char *name, vit22_error *err)
{
    const char *source = name ? "the kernel set" : "VIT22_ISA";
    if (!name)
        name = getenv("VIT22_ISA");
    bool forced = name && *name;

    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        const kernel_choice *choice = &candidates[i].choice;
        if (forced && strcmp(name, choice->name) != 0)
            continue;
        bool runs = machine_has(candidates[i].needs);
        if (runs && choice->integers)
            return choice;
        if (forced) {
            error_set(err, VIT22_ERROR_UNSUPPORTED, "%s is %s, which %s", source, name,
                      runs ? "needs vit22 built with a newer compiler" : "this CPU cannot run");
            return NULL;
        }
    }
    error_set(err, VIT22_ERROR_USAGE,
              "%s must be scalar, avx2, avx2vnni, avx512, avx512vnni, neon or neondot, not '%s'", source,
              name ? name : "");
    return NULL;
}
