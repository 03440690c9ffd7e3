#include "media/blend.h"

#define INLINE static inline __attribute__((always_inline))

enum { HALF = 1 << (BLEND_WEIGHT_BITS - 1) };

/* `lanes` is a constant in each caller, which lets the compiler keep the sums in vectors. */
INLINE void blend(blend_window w, const uint8_t *restrict in, int64_t stride, int lanes, uint8_t *restrict out)
{
    int32_t sums[BLEND_LANES];
    for (int i = 0; i < lanes; i++)
        sums[i] = HALF;
    for (int64_t k = 0; k < w.count; k++)
        for (int i = 0; i < lanes; i++)
            sums[i] += in[k * stride + i] * w.weights[k];
    for (int i = 0; i < lanes; i++) {
        int32_t level = (sums[i] > 0 ? sums[i] : 0) >> BLEND_WEIGHT_BITS;
        out[i] = (uint8_t)(level < 255 ? level : 255);
    }
}

INLINE void blend_each(const blend_window *windows, int64_t count, const uint8_t *in, int64_t stride, int64_t bytes,
                       uint8_t *out)
{
    for (const blend_window *w = windows; w < windows + count; w++, out += bytes) {
        const uint8_t *line = in + (w->first - windows->first) * stride;
        if (bytes < BLEND_LANES) {
            for (int64_t at = 0; at < bytes; at++)
                blend(*w, line + at, stride, 1, out + at);
            continue;
        }
        for (int64_t next = 0; next < bytes; next += BLEND_LANES) {
            int64_t at = next < bytes - BLEND_LANES ? next : bytes - BLEND_LANES; /* the last piece overlaps */
            blend(*w, line + at, stride, BLEND_LANES, out + at);
        }
    }
}

/* The oldest x86-64 has no vector multiply for 32 bits, so the same loops are compiled again for AVX2. */
#ifdef __x86_64__
__attribute__((target("avx2"))) static void blend_with_avx2(const blend_window *windows, int64_t count,
                                                            const uint8_t *in, int64_t stride, int64_t bytes,
                                                            uint8_t *out)
{
    blend_each(windows, count, in, stride, bytes, out);
}
#endif

void blend_lines(const blend_window *windows, int64_t count, const uint8_t *in, int64_t stride, int64_t bytes,
                 uint8_t *out)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        blend_with_avx2(windows, count, in, stride, bytes, out);
        return;
    }
#endif
    blend_each(windows, count, in, stride, bytes, out);
}
